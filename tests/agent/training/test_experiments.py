"""Starting from trained weights, the curve's settings, snapshots, and what resuming accepts."""

import itertools
import json
import shutil
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import agents
from agents import checkpoints
from agents.networks import MLP, ExpertNet
from agents.training.run import curve, loop
from agents.training.run.config import to_json
from checkers_env import Board, Rules
from checkers_env.variants import VARIANTS
from tests.agent.training.runs import (
    EXPERT,
    PPO,
    SMALL,
    Tiny,
    files,
    interrupted,
    rows_of,
    settings_of,
    train,
    weights,
)


def distance(a, b):
    return (torch.tensor(weights(a)) - torch.tensor(weights(b))).norm().item()


def test_init_extends_a_run_under_its_settings_and_records_it(tmp_path):
    parent, child, rules = tmp_path / "parent", tmp_path / "child", Rules(quiet_plies=30)
    train(parent, rules=rules, opening="two-move")
    before = files(parent)
    agents.train(agents.TrainConfig(out=child, init=parent, steps=256, seed=1), quiet=True)
    old, new = settings_of(parent), settings_of(child)
    assert all(new[name] == old[name] for name in ("algo", "rules", "opening", "network"))
    scorer = {"hop_width": 64, "hop_blocks": 0, "squared": True}
    assert new["network"] == {"kind": "hop", "width": 4, "blocks": 1, **scorer}
    assert new["parent"]["path"] == str(parent / "agent.safetensors")
    assert (new["parent"]["run_id"], new["parent"]["counters"]["steps"]) == (old["run_id"], 768)
    assert files(parent) == before

    train(tmp_path / "rough", init=parent, steps=256, seed=1, init_rate=1, init_warmup=0)
    assert 0 < 100 * distance(parent, child) < distance(parent, tmp_path / "rough")


def test_what_is_given_beats_the_parents_settings(tmp_path):
    train(tmp_path / "parent", algo=replace(EXPERT, final_depth=3), steps=1)
    for name, algo, depths in [
        ("a", agents.ExpertIteration(rollout=2), (3, 3)),  # the teacher does not start over
        ("b", agents.ExpertIteration(rollout=2, depth=1, final_depth=2), (1, 2)),
    ]:
        train(tmp_path / name, init=tmp_path / "parent", algo=algo, steps=1)
        stored = settings_of(tmp_path / name)["algo"]
        assert (stored["boards"], stored["rollout"]) == (16, 2)
        assert (stored["depth"], stored["final_depth"]) == depths


@pytest.mark.slow
def test_init_takes_the_shipped_agent_of_the_variant_and_its_rules(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SHIPPED", tmp_path)
    game = VARIANTS["american-6x6"]
    rules = Rules(forced_capture=True, repetitions=3, quiet_plies=11)
    content = checkpoints.encode(MLP(width=2, variant=game), game, rules=rules)
    (tmp_path / "pretrained-american-6x6.safetensors").write_bytes(content)
    out = tmp_path / "run"
    train(out, init="pretrained", variant=game, steps=1, keep_every=[0], opponents=[])
    assert {checkpoints.read(path).rules for path in out.rglob("*.safetensors")} == {rules}


def test_a_rule_that_is_not_given_is_the_variants_own(tmp_path):
    free = Rules(forced_capture=False)
    interrupted(tmp_path, 1, variant="american-6x6", rules=free, opponents=[])
    assert settings_of(tmp_path)["rules"] == asdict(VARIANTS["american-6x6"].rules_from(free))
    assert not train(tmp_path, resume=True, rules=free).rules.forced_capture
    russian = to_json(agents.TrainConfig(out=tmp_path, rules=free, variant="russian"))
    assert russian["rules"]["quiet_plies"] == VARIANTS["russian"].rules.quiet_plies != 80


@pytest.mark.slow
def test_a_fine_tuned_run_resumes_without_its_parent(tmp_path):
    agents.Agent(Tiny()).save(parent := tmp_path / "mine.safetensors")
    settings = {"init": parent, "network": Tiny, "init_warmup": 8}
    unbroken = train(tmp_path / "a", **settings)
    interrupted(tmp_path / "b", 2, **settings)
    parent.unlink()
    assert weights(train(tmp_path / "b", resume=True, network=Tiny)) == weights(unbroken)


def test_expert_iteration_says_when_init_brings_no_teacher(tmp_path):
    train(tmp_path / "ppo", steps=1)
    with pytest.warns(UserWarning, match="init has no evaluator"):
        agent = train(tmp_path / "run", init=tmp_path / "ppo", algo=EXPERT, steps=1)
    assert type(agent.network.policy).__name__ == "HopNet"


def test_the_shipped_agent_is_the_network_that_init_trains(tmp_path):
    agent = train(tmp_path, init="pretrained-1", algo=EXPERT, steps=1)
    assert isinstance(agent.network, ExpertNet)
    assert settings_of(tmp_path)["network"]["width"] == 256
    assert 0 < distance(agent, "pretrained-1") < 0.01


@pytest.mark.parametrize("seconds_a_look", [0.001, 100])
@pytest.mark.slow
def test_the_curves_points_in_a_run_by_steps_ignore_the_clock(
    seconds_a_look, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop.time, "monotonic", itertools.count(0, seconds_a_look).__next__)
    monkeypatch.setattr(curve, "_STEPS", 256)
    for name, every, points in [("a", None, [0, 256, 512, 768]), ("b", 300, [0, 384, 640, 768])]:
        interrupted(tmp_path / name, 3, score_every=every, opponents=["random"])
        train(tmp_path / name, resume=True)
        assert [row["steps"] for row in rows_of(tmp_path / name) if "scores" in row] == points


def test_snapshots_are_kept_on_their_grid(tmp_path):
    network, seen = Tiny(), {}

    def remember(row):
        seen[row["steps"]] = weights(agents.Agent(network))

    train(tmp_path, network=network, keep_every=300, on_metrics=remember)
    kept = checkpoints.kept(tmp_path)
    assert list(kept) == [0, 384, 640, 768]
    assert kept[384] == tmp_path / "snapshots" / "step-000000000384.safetensors"
    for steps, path in kept.items():
        assert weights(agents.load(path, network=Tiny)) == seen[steps]


def test_snapshots_are_kept_at_the_steps_in_a_list(tmp_path):
    interrupted(tmp_path, 2, keep_every=np.array([400, 1, 100, 200, 10**6]))
    train(tmp_path, resume=True, keep_every=[1, 100, 200, 400, 10**6])
    assert list(checkpoints.kept(tmp_path)) == [128, 256, 512, 768]


@pytest.mark.parametrize("lost", [[], ["snapshots"], ["metrics.jsonl"]])
def test_a_run_without_checkpoints_is_not_started_over(lost, tmp_path):
    interrupted(tmp_path, 3, keep_every=256)
    for path in (tmp_path / name for name in ["checkpoints", *lost]):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    before = files(tmp_path)
    advice = "new folder$" if "snapshots" in lost else "--init .*step-0+256"
    for settings in ({"resume": True}, {"auto_resume": True}):
        with pytest.raises(FileNotFoundError, match=f"no checkpoint to resume from.*{advice}"):
            train(tmp_path, **settings)
    assert files(tmp_path) == before


def test_a_run_that_never_got_going_starts_again(tmp_path):
    with pytest.raises(ZeroDivisionError):
        train(tmp_path, keep_every=256, on_metrics=lambda row: 1 / 0)
    shutil.rmtree(tmp_path / "checkpoints")
    train(tmp_path, resume=True)
    assert [row["steps"] for row in rows_of(tmp_path)] == list(range(0, 769, 128))


def test_going_back_to_an_early_checkpoint_deletes_nothing(tmp_path):
    interrupted(tmp_path, 3, keep_every=128)
    before = files(tmp_path)
    for attempt in "12":
        checkpoints.in_run(tmp_path)[-1].unlink()
        interrupted(tmp_path, 3, resume=True)
        aside = tmp_path / "superseded" / attempt
        assert list(checkpoints.kept(aside)) == [128, 256, 384]
        assert [row["steps"] for row in rows_of(aside)] == [128, 256, 384]
    snapshots = {data for path, data in before.items() if path.parent.name == "snapshots"}
    assert snapshots <= set(files(tmp_path).values())
    assert [row["steps"] for row in rows_of(tmp_path)] == [0, 128, 256, 384]


def test_the_training_clocks_leave_out_the_curve_and_the_callback(tmp_path, monkeypatch):
    now = [0.0]

    def spend(seconds):
        now[0] += seconds

    def slow_opponent(obs, mask):
        spend(1000)
        return mask.argmax(1)

    network = Tiny()
    network.register_forward_hook(lambda net, *_: spend(1 if net.training else 0))
    clocks = SimpleNamespace(monotonic=lambda: now[0], process_time=lambda: 2 * now[0])
    monkeypatch.setattr(loop, "time", clocks)
    settings = {"opponents": [slow_opponent], "network": network}
    interrupted(tmp_path, 2, score_every=256, **settings)
    train(tmp_path, resume=True, on_metrics=lambda row: spend(100), **settings)
    last = rows_of(tmp_path)[-1]
    assert (last["train_seconds"], last["train_cpu_seconds"]) == (12, 24)  # two batches a rollout
    assert last["cpu_seconds"] == 2 * last["seconds"] > 2000
    assert 6 * 128 < last["evaluations"] < 6 * (128 + 16 + 128)  # forced hops are left out
    assert settings_of(tmp_path)["parameters"] == 448 * 129 + 3 * 129


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_scripted_network_is_counted_too(tmp_path):
    kings = {"opening": "B:WK32:BK1", "algo": replace(PPO, rollout=2)}  # so no hop is forced
    train(tmp_path, network=torch.jit.script(Tiny()), steps=1, opponents=[], **kings)
    assert rows_of(tmp_path)[-1]["evaluations"] == 32 + 16 + 32  # play, the last values, learning


def test_what_on_metrics_adds_is_stored_and_nothing_is_taken_away(tmp_path):
    def add(row):
        row |= {"norm": torch.tensor(row.pop("steps") / 2), "where": tmp_path, "progress": 7}
        row.get("scores", {})["mine"] = np.float32(0.25)

    config = agents.TrainConfig(out=tmp_path, steps=256, algo=PPO, opponents=["random"])
    agents.train(config, on_metrics=add)
    rows = rows_of(tmp_path)
    assert [(row["steps"], row["norm"]) for row in rows] == [(0, 0), (128, 64), (256, 128)]
    assert (rows[-1]["where"], rows[-1]["progress"]) == (str(tmp_path), 1)
    assert list(rows[-1]["scores"]) == ["random", "mine"]


def test_the_curve_takes_any_opponents(tmp_path, capsys):
    asked = []

    def first_legal(obs, mask):
        asked.append(len(obs))
        return mask.argmax(1)

    opponents = {"$\\mine_$\x1b[2J": first_legal, "anchor": "pretrained-1", "g": "greedy"}
    interrupted(tmp_path, 1, opponents=opponents, score_games=6)
    with pytest.raises(ValueError, match="your own opponents"):
        train(tmp_path, resume=True)
    agents.train(agents.TrainConfig(out=tmp_path, resume=True, opponents=opponents))
    scores = rows_of(tmp_path)[-1]["scores"]
    assert (list(scores), max(asked), scores["anchor"]) == (list(opponents), 6, 0)
    shown = capsys.readouterr().out
    assert "anchor" in shown
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize("algo", [PPO, replace(EXPERT, endgame_share=0)], ids=["ppo", "expert"])
def test_self_play_follows_the_rules_and_the_opening(algo, tmp_path):
    network, seen = Tiny(), []
    network.register_forward_pre_hook(lambda net, obs: seen.extend(obs * net.training))
    start = Board("B:WK18,K32:BK1,K14")  # Black could capture at once
    rules = Rules(forced_capture=False, quiet_plies=4)
    train(tmp_path, algo=algo, network=network, opening=[start], rules=rules, opponents=[])
    obs = torch.cat(seen)
    assert obs[:, [0, 2]].sum() == 0  # no men
    assert set(obs[:, 5, 0, 0].tolist()) == {0, 0.25, 0.5, 0.75}
    assert settings_of(tmp_path)["opening"] == [start.fen()]
    assert not any("scores" in row for row in rows_of(tmp_path))


def test_one_call_starts_a_run_resumes_it_and_then_leaves_it(tmp_path):
    settings = {"auto_resume": True, "seed": 3}
    interrupted(tmp_path / "b", 2, **settings)
    assert weights(train(tmp_path / "b", **settings)) == weights(train(tmp_path / "a", seed=3))
    before = files(tmp_path / "b")
    assert weights(train(tmp_path / "b", **settings)) == weights(tmp_path / "a")
    with pytest.raises(ValueError, match="its seed is 3, not 4"):
        train(tmp_path / "b", auto_resume=True, seed=4)
    assert files(tmp_path / "b") == before


@pytest.mark.parametrize("finished", [False, True])
def test_another_runs_checkpoint_is_refused(finished, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    train(ours) if finished else interrupted(ours, 1)
    train(theirs)  # even with the same settings
    shutil.copy(checkpoints.in_run(theirs)[-1], ours / "checkpoints")
    before = files(ours)
    with pytest.raises(ValueError, match=r"step-0+768\.safetensors belongs to another run"):
        train(ours, resume=True)
    assert files(ours) == before


def test_a_finished_agent_outlives_its_checkpoints(tmp_path):
    finished = weights(train(tmp_path))
    before = (tmp_path / "agent.safetensors").read_bytes()
    checkpoints.in_run(tmp_path)[-1].unlink()
    assert weights(train(tmp_path, resume=True)) == finished
    assert (tmp_path / "agent.safetensors").read_bytes() == before


def test_no_setting_is_ignored_in_silence_on_resuming(tmp_path):
    train(tmp_path, seed=3, steps=1)
    for name, settings in {
        "keep_every": {"keep_every": 5},
        "rules": {"rules": Rules(quiet_plies=9)},
        "init": {"init": "pretrained"},
        "opponents": {"opponents": ["greedy"]},
        "epochs": {"algo": agents.PPO(epochs=2)},
        "algo": {"algo": EXPERT},
    }.items():
        with pytest.raises(ValueError, match=f"keeps its own settings: its {name} is"):
            train(tmp_path, resume=True, **settings)
    for name, settings in {  # a default that is spelled out is a change like any other
        "seed": {"seed": 0},
        "boards": {"algo": agents.PPO(boards=256)},
        "algo": {"algo": agents.ExpertIteration()},
        "steps": {"steps": None},
    }.items():
        with pytest.raises(ValueError, match=f"keeps its own settings: its {name} is"):
            train(tmp_path, resume=True, **settings)
    train(tmp_path, resume=True, seed=3, algo=agents.PPO(boards=SMALL["boards"]))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_run_moves_to_the_cpu_when_asked(tmp_path):
    interrupted(tmp_path, 1)
    (tmp_path / "config.json").write_text(json.dumps(settings_of(tmp_path) | {"device": "cuda"}))
    with pytest.raises(ValueError, match="no device 'cuda'"):
        train(tmp_path, resume=True)
    train(tmp_path, resume=True, device="auto")
    assert rows_of(tmp_path)[-1]["progress"] == 1
