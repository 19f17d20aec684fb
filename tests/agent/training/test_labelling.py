import json
import math
import signal

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import agents
from agents.cli import main
from agents.networks import MLP
from agents.training import labelling
from agents.training.parts import labels
from checkers_env import Board, Color, Rules, Simulator, pdn
from tests.agent.search.plain_minimax import untrained
from tests.agent.training.runs import rows_of, train

SIM = Simulator()
GAMES = """[Result "0-1"] 1. 11-15 22-18 2. 15x22 25x18 *
[Event "no result"] 1. 9-13 *
[FEN "B:W14,23:B9"] 1. 9x18x27 *
[Result "1/2-1/2"] 1. 10-14 *
"""


@pytest.fixture(scope="module")
def self_play(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "labels.safetensors"
    return path, agents.label(path, games=12, depth=3)


@pytest.fixture
def games(tmp_path):
    (tmp_path / "games.pdn").write_text(GAMES)
    return tmp_path / "games.pdn"


def header(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["checkers-labels"])


def table_of(found):
    """A value for each of the 128 actions."""
    table = np.full((len(found.states), 129), -np.inf)
    np.put_along_axis(table, found.actions, found.values, 1)
    return table[:, :128]


def test_every_legal_action_has_the_value_that_a_search_after_it_finds(self_play):
    _, found = self_play
    searcher, far_behind = agents.load("pretrained").with_search(depth=2), 0
    assert ((table_of(found) > -np.inf) == SIM.observe(found.states)[1]).all()
    for row in range(0, len(found.states), 7):
        board = SIM.board(found.states[row])
        if board.jumping:
            continue
        board = Board(board.fen(), rules=Rules(repetitions=None, quiet_plies=None))
        expected = np.full(128, -np.inf)
        for move in board.legal_moves:
            action = board.actions(move)[0]
            board.push(move)
            worth = 1 if board.outcome() else -searcher.analyze(board).value
            expected[action] = max(expected[action], worth)
            board.pop()
        values, undecided = table_of(found)[row], abs(expected) < 0.99
        assert values[undecided] == pytest.approx(expected[undecided] * 0.985**3, abs=0.01)
        far_behind += (expected[undecided] < expected.max() - 0.4).sum()
    assert far_behind > 10  # a search for play would give these only a bound


def test_self_play_games_are_whole_and_have_their_results(self_play):
    _, found = self_play
    assert np.unique(found.game).tolist() == list(range(12))
    assert (np.diff(found.game) >= 0).all()
    for number in range(12):
        game = found.take(found.game == number)
        board, movers = SIM.board(game.states[0]), []
        for state, action in zip(game.states, game.played, strict=True):
            assert SIM.states([board])[0].tolist() == state.tolist()
            movers.append(board.turn)
            board.step(action)
        winner = board.outcome().winner
        assert game.result.tolist() == [
            (mover == winner) - (mover.other == winner) for mover in movers
        ]
    assert set(found.result) == {-1, 0, 1}


def test_the_file_is_plain_safetensors_whatever_the_threads(self_play, tmp_path):
    path, found = self_play
    stored = safetensors.numpy.load_file(path)
    assert {k: v.tolist() for k, v in stored.items()} == {
        k: v.tolist() for k, v in found._asdict().items()
    }
    for name, options in {"same": {"threads": 3}, "other": {"seed": 1}}.items():
        agents.label(tmp_path / name, games=12, depth=3, **options)
    assert (tmp_path / "same").read_bytes() == path.read_bytes()
    assert labels.read(tmp_path / "other", SIM).played.tolist() != found.played.tolist()


def test_recorded_games_and_self_play_share_one_numbering(games, tmp_path):
    found = agents.label(tmp_path / "out", pdn=[games, games], games=2, depth=2)
    assert found.game[:16].tolist() == [0, 0, 0, 0, 1, 2, 2, 3, 4, 4, 4, 4, 5, 6, 6, 7]
    assert set(found.game[16:]) == {8, 9}
    assert found.played[:8].tolist() == pdn.to_arrays(pdn.read(games)).action.tolist()
    assert found.result[:8] == pytest.approx([-1, 1, -1, 1, math.nan, 1, 1, 0], nan_ok=True)
    assert found.values[5:7, 0].tolist() == [1, 1]  # both hops of the winning jump
    assert header(tmp_path / "out")["sources"] == [
        {"name": "games.pdn", "games": 4},
        {"name": "games.pdn", "games": 4},
        {"name": "self-play", "games": 2},
    ]


def test_what_the_official_rules_forbid_is_left_out():
    board = Board("B:W14,K32:B9,K1", rules=Rules(forced_capture=False))
    for move in "1-5", "32-27":  # Black declines a capture
        board.push(move)
    (rows,) = labels.from_games([pdn.Game.from_board(board)], SIM)
    assert [SIM.board(state).turn for state in rows.states] == [Color.WHITE]


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["american-6x6", "brazilian", "international"])
def test_another_game_is_labelled_and_learned_from(variant, tmp_path):
    found = agents.label(tmp_path / "out", games=4, depth=1, agent=untrained(variant))
    assert header(tmp_path / "out")["variant"] == variant
    stored = labels.read(tmp_path / "out", Simulator(variant=variant))
    assert stored.values.tolist() == found.values.tolist()
    algo = agents.Supervised(data=tmp_path / "out", width=4, batch_size=64, batches=2)
    train(tmp_path / "run", algo=algo, variant=variant, opponents=[])
    assert rows_of(tmp_path / "run")[-1]["held_out_regret"] > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_finished_games(number, games, tmp_path, monkeypatch):
    play = labelling.Labeller._play

    def signalled(*arguments):
        signal.raise_signal(number)
        return play(*arguments)

    monkeypatch.setattr(labelling.Labeller, "_play", signalled)
    with pytest.raises(KeyboardInterrupt, match="saved 8 positions"):
        agents.label(tmp_path / "out", pdn=games, games=5)
    assert labels.read(tmp_path / "out", SIM).game.max() == 3


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"games": 0}, ValueError, "games must be"),
        ({"depth": 13}, ValueError, "depth must be"),
        ({"threads": 0}, ValueError, "threads must be"),
        ({"exploration": math.nan}, ValueError, "exploration must be"),
        ({"pdn": 3}, ValueError, "pdn must be the path"),
        ({"pdn": "absent.pdn"}, FileNotFoundError, "absent.pdn"),
        ({"pdn": "empty.pdn"}, ValueError, "empty.pdn holds no game"),
        ({"agent": agents.Agent(MLP(width=2))}, ValueError, "MLP has none"),
        ({"agent": untrained("russian"), "variant": "brazilian"}, ValueError, "russian"),
        ({"out": "empty.pdn"}, FileExistsError, "exists already"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*it is empty")
def test_mistakes_are_named_and_leave_nothing(options, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.pdn").touch()
    with pytest.raises(error, match=message):
        agents.label(**{"out": "new/out"} | options)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("empty.pdn", b"")]


def test_the_command_skips_a_bad_game_and_says_so(games, tmp_path, capsys):
    games.write_text(GAMES + '[Event "bad"] 1. 11-15 21-14 *')
    assert main(["label", str(tmp_path / "a b"), "--pdn", str(games), "--depth", "1"]) == 0
    printed = capsys.readouterr()
    assert "Wrote 8 positions of 4 games" in printed.out
    assert "checkers: warning:" in printed.err
    assert header(tmp_path / "a b")["depth"] == 1


def with_first(name, value):
    def change(found):
        getattr(found, name)[0] = value
        return found

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_first("states", 7), "row 0 of the states is no position"),
        (with_first("played", 500), "in row 0.*not legal"),
        (with_first("actions", 500), "in row 0.*not the legal ones"),
        (with_first("values", np.inf), "in row 0.*not from -1 to 1"),
        (with_first("result", 2), "in row 0.*the result is not"),
        (lambda found: found._replace(values=found.values[1:]), "values must be float32 of shape"),
        (lambda found: found._replace(game=found.game * 1.0), "game must be int32"),
    ],
)
def test_a_file_with_nonsense_is_refused(self_play, tmp_path, change, message):
    found = change(self_play[1].take(np.arange(20)))
    labels.write(tmp_path / "bad", found, variant="american")
    with pytest.raises(ValueError, match=message):
        labels.read(tmp_path / "bad", SIM)


def test_other_files_are_refused(self_play, tmp_path):
    path, found = self_play
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-9])
    labels.write(tmp_path / "newer", found, variant="american", format_version=2)
    agents.Agent(MLP(width=2)).save(tmp_path / "agent")
    causes = {"cut": "cannot learn from", "newer": "upgrade", "agent": "not a file of labels"}
    for name, message in causes.items():
        with pytest.raises(ValueError, match=message):
            labels.read(tmp_path / name, SIM)
    with pytest.raises(ValueError, match="it is for 'american', and the run for russian"):
        labels.read(path, Simulator(variant="russian"))
