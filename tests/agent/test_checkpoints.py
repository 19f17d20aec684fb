import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch

import agents
from agents import checkpoints
from agents.networks import MLP, ConvNet, ExpertNet
from checkers_env import Board, Rules
from checkers_env.variants import VARIANTS

STORED = Path(__file__).parent / "stored_runs"


class Tied(torch.nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.first = self.again = torch.nn.Linear(448, width)
        self.norm = torch.nn.BatchNorm1d(width)

    def forward(self, obs):
        return self.norm(self.first(obs.flatten(1)))[:, :1].expand(-1, 128)


def saved(network, folder):
    path = folder / "some.safetensors"
    agents.Agent(network).save(path)
    return path


def same_weights(a, b):
    return all(torch.equal(weight, b.state_dict()[name]) for name, weight in a.state_dict().items())


@pytest.mark.parametrize("kind", [ExpertNet, ConvNet, MLP])
def test_our_networks_come_back_by_themselves(kind, tmp_path):
    network = kind(width=5, blocks=3)
    path, random_state = saved(network, tmp_path), torch.get_rng_state()
    assert same_weights(network, agents.load(path).network)
    assert torch.equal(random_state, torch.get_rng_state())


def test_a_users_network_needs_a_module_of_its_shape(tmp_path):
    network = Tied()
    path = saved(network, tmp_path)
    assert same_weights(network, agents.load(path, network=Tied()).network)
    with pytest.raises(ValueError, match="your own network, a 'Tied'"):
        agents.load(path)
    with pytest.raises(ValueError, match=r"'again.bias' is \(4,\) in the file and \(5,\)"):
        agents.load(path, network=Tied(5))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a checkpoint at all",
        lambda data: data[:50],
        lambda data: data[:-1],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b'width\\": 5', b'width\\": 6'),
        lambda data: data.replace(b"format_version", b"format_versioN"),
    ],
)
def test_damage_is_named_with_the_file(damage, tmp_path):
    path = saved(ConvNet(width=5), tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=r"some\.safetensors is damaged"):
        agents.load(path)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (None, "not a checkers checkpoint"),
        ({"checkers": json.dumps({"format_version": 99})}, "format version 99.*upgrade"),
        ({"checkers": "[]"}, "is damaged"),
    ],
)
def test_other_safetensors_files_are_refused(header, message, tmp_path):
    safetensors.torch.save_file({"w": torch.zeros(1)}, tmp_path / "other", header)
    with pytest.raises(ValueError, match=message):
        agents.load(tmp_path / "other")


def test_a_wrong_path_names_the_choices(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(FileNotFoundError, match="a run folder, a checkpoint file or 'pretr"):
            agents.load(path)


def test_the_rules_are_kept_and_older_files_have_theirs(tmp_path):
    russian = VARIANTS["russian"]
    rules = Rules(forced_capture=False, repetitions=None, quiet_plies=20)
    path = tmp_path / "some.safetensors"
    path.write_bytes(checkpoints.encode(MLP(width=2, variant=russian), russian, rules=rules))
    checkpoint = checkpoints.read(path)
    assert checkpoint.rules == rules
    stored = checkpoint.description.pop("rules")
    assert checkpoint.rules == russian.rules
    checkpoint.description["config"] = {"rules": stored}
    assert checkpoint.rules == rules


def test_shipped_agents_are_found_by_name_and_by_variant(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SHIPPED", tmp_path)
    for name in ("pretrained", "pretrained-1", "pretrained-russian"):
        (tmp_path / f"{name}.safetensors").touch()
    for asked, name in {
        ("pretrained",): "pretrained",
        ("pretrained-american",): "pretrained",
        ("pretrained-1", "russian"): "pretrained-1",
        ("pretrained", "russian"): "pretrained-russian",
        ("pretrained-russian",): "pretrained-russian",
    }.items():
        assert checkpoints.find(*asked).stem == name
    for asked in [("pretrained", "brazilian"), ("pretrained-brazilian",)]:
        with pytest.raises(FileNotFoundError, match="checkers train --variant brazilian"):
            checkpoints.find(*asked)
    monkeypatch.chdir(tmp_path)
    Path("pretrained-brazilian").touch()  # a user's own
    assert checkpoints.find("pretrained-brazilian") == Path("pretrained-brazilian")


def test_every_format_version_has_stored_runs():
    versions = {path.name for path in STORED.iterdir() if path.is_dir()}
    assert versions == {f"version-{n + 1}" for n in range(checkpoints.FORMAT_VERSION)}


@pytest.mark.parametrize("run", sorted(STORED.glob("*/*/")), ids=lambda path: path.name)
def test_stored_runs_still_load_and_resume(run, tmp_path):
    expected = json.loads((run.parent / "expected.json").read_text())[run.name]
    board = Board(expected["fen"])
    agent = agents.load(run)
    assert agent.value(board.observation()) == pytest.approx(expected["value"], abs=1e-5)
    probabilities = agent.probabilities(board.observation(), board.action_mask())
    assert probabilities[probabilities > 0] == pytest.approx(expected["probabilities"], abs=1e-5)
    assert agent.with_search(depth=2).analyze(board).value == pytest.approx(
        expected["searched_value"], abs=1e-3
    )

    rows, copy = [], shutil.copytree(run, tmp_path / "run")
    agents.train(agents.TrainConfig(out=copy, resume=True), on_metrics=rows.append, quiet=True)
    assert rows[0]["iterations"] == 2
    assert rows[-1]["progress"] == 1
    logged = json.loads((run / "metrics.jsonl").read_text().splitlines()[0])
    assert ("train_seconds" in rows[-1]) == ("train_seconds" in logged)  # none is made up


def test_an_old_run_gets_what_it_implied_and_not_todays_defaults():
    config = agents.TrainConfig.from_run(STORED / "version-1" / "expert")
    assert (config.algo.policy_share, config.variant, config.init) == (0.1, "american", None)
    assert list(config.opponents) == ["random", "alphabeta:2", "alphabeta:4"]
    old, new = agents.TrainConfig.from_run(STORED / "version-1" / "ppo").algo, agents.PPO()
    assert (old.optimizer, old.schedule, old.endgame_share) == ("adam", "linear", 0)
    assert (new.optimizer, new.schedule, new.endgame_share) == ("soap", "plateau", None)


def test_an_old_run_refuses_another_runs_checkpoint(tmp_path):
    run = shutil.copytree(STORED / "version-1" / "ppo", tmp_path / "run")
    shutil.copy(checkpoints.in_run(STORED / "version-1" / "expert")[0], run / "checkpoints")
    with pytest.raises(ValueError, match="belongs to another run"):
        agents.train(agents.TrainConfig(out=run, resume=True), quiet=True)
