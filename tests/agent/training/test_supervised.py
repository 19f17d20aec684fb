from dataclasses import replace

import numpy as np
import pytest

import agents
from agents.training import supervised
from agents.training.parts import labels
from checkers_env import Board, Simulator, pdn
from tests.agent.training.runs import Tiny, interrupted, rows_of, train, weights


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "labels.safetensors"
    agents.label(path, games=200, depth=2)
    return path


def small(data, **settings):
    sizes = {"width": 32, "blocks": 1, "batch_size": 64, "batches": 2}
    return agents.Supervised(data=data, **sizes | settings)


def one_line(path, variant="american"):
    """Ten times the same short game, which the first mover wins. Returns its positions."""
    board = Board(variant=variant)
    for _ in range(6):
        board.push(board.legal_moves[-1])
    game = pdn.Game.from_board(board, tags={"Result": board.variant.results[board.variant.first]})
    pdn.write([game] * 10, path)
    return pdn.to_arrays(game)


@pytest.mark.parametrize("imitate", [False, True])
def test_the_figures_are_those_of_the_held_out_choices(data, tmp_path, imitate):
    agent = train(tmp_path, algo=small(data, imitate=imitate), opponents=[])
    found, right, regrets = labels.read(data, Simulator()), [], []
    held_out = found.take(supervised.held_out_rows(found.game, 0.1))
    assert len(set(held_out.game)) == 20
    assert np.isin(found.game, held_out.game).sum() == len(held_out.game)
    choices = agent(*Simulator().observe(held_out.states))
    for choice, (*_, played, _, actions, values) in zip(
        choices, zip(*held_out, strict=True), strict=True
    ):
        if (actions >= 0).sum() > 1:
            regrets.append(max(values) - values[list(actions).index(choice)])
            right.append(choice == played if imitate else regrets[-1] == 0)
    row = rows_of(tmp_path)[-1]
    assert row["held_out_accuracy"] == pytest.approx(np.mean(right))
    assert row["held_out_regret"] == pytest.approx(np.mean(regrets))


def test_it_learns_what_holds_in_other_games(data, tmp_path):
    algo = small(data, batch_size=256, batches=10)
    agent = train(tmp_path, algo=algo, steps=60_000, opponents=[])
    _, first, *_, last = rows_of(tmp_path)
    assert last["held_out_regret"] < 0.8 * first["held_out_regret"]
    assert last["held_out_accuracy"] > first["held_out_accuracy"] + 0.05
    found = labels.read(data, Simulator())
    found = found.take(supervised.held_out_rows(found.game, 0.1))
    values = agent.value(Simulator().observe(found.states)[0])
    assert np.corrcoef(values, found.values.max(1))[0, 1] > 0.5


def test_held_out_games_teach_nothing(data, tmp_path):
    found = labels.read(data, Simulator())
    held_out = supervised.held_out_rows(found.game, 0.1)
    for name, rows in {"held-out": held_out, "taught": ~held_out}.items():
        changed = found._replace(values=np.where(rows[:, None], found.values / 2, found.values))
        labels.write(tmp_path / f"{name}.safetensors", changed, variant="american")
    files = data, tmp_path / "held-out.safetensors", tmp_path / "taught.safetensors"
    a, b, c = (weights(train(tmp_path / f.stem, algo=small(f), opponents=[])) for f in files)
    assert a == b != c


@pytest.mark.parametrize("variant", ["american", pytest.param("russian", marks=pytest.mark.slow)])
def test_it_learns_the_moves_and_results_of_recorded_games(variant, tmp_path):
    line = one_line(tmp_path / "GAMES.TXT", variant)
    algo = small(tmp_path / "GAMES.TXT", batches=20)
    agent = train(tmp_path / "run", algo=algo, steps=8000, variant=variant, opponents=[])
    assert agent(line.observation, line.mask).tolist() == line.action.tolist()
    assert agent.value(line.observation) == pytest.approx(line.result, abs=0.2)
    last = rows_of(tmp_path / "run")[-1]
    assert last["held_out_accuracy"] == 1
    assert (last.get("held_out_regret", 0) > 0) == (variant == "american")


def test_a_game_with_no_result_teaches_no_value(tmp_path):
    (tmp_path / "game.pdn").write_text("1. 11-15 22-18 *")
    train(tmp_path / "run", algo=small(tmp_path / "game.pdn", held_out=0), opponents=[])
    last = rows_of(tmp_path / "run")[-1]
    assert (last["value_loss"], "held_out_accuracy" in last) == (0, False)


def test_a_run_resumes_on_the_same_data_alone(data, tmp_path):
    copy = tmp_path / "copy.safetensors"
    copy.write_bytes(data.read_bytes())
    unbroken = train(tmp_path / "a", algo=small(copy), network=Tiny)
    interrupted(tmp_path / "b", 3, algo=small(copy), network=Tiny)
    labels.write(copy, labels.read(data, Simulator()).take(slice(999)), variant="american")
    with pytest.raises(ValueError, match="has changed since the run began"):
        train(tmp_path / "b", resume=True, network=Tiny)
    copy.write_bytes(data.read_bytes())
    assert weights(train(tmp_path / "b", resume=True, network=Tiny)) == weights(unbroken)


@pytest.mark.filterwarnings("ignore:.*it is empty")
def test_mistakes_are_named_and_leave_no_folder(tmp_path):
    (tmp_path / "one.pdn").write_text("1. 11-15 22-18 *")
    (tmp_path / "no-moves.pdn").write_text('[Event "?"] *')
    (tmp_path / "empty.pdn").touch()
    causes = {
        "": "needs a file of labels or games",
        tmp_path / "absent.pdn": "absent.pdn",
        tmp_path / "one.pdn": "set held_out to 0",
        tmp_path / "no-moves.pdn": "holds no game",
        tmp_path / "empty.pdn": "holds no game",
    }
    for path, message in causes.items():
        with pytest.raises((ValueError, FileNotFoundError), match=message):
            train(tmp_path / "run", algo=replace(small(""), data=path))
        assert not (tmp_path / "run").exists()
