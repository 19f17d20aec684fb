"""The page's rules and networks, run in a real browser and compared with Python's."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import agents
from agents import checkpoints, networks
from checkers_env import Board, Color, perft
from checkers_env.notation import write_fen
from checkers_env.terms import Piece
from checkers_env.variants import VARIANTS
from tests.agent.export.pages import random_agent, visit
from tests.agent.export.test_onnx import Mine
from tests.browser import needs_chromium, new_page
from tests.env.core.test_flying import MANY_PATHS, WOLDOUBY

pytestmark = [pytest.mark.slow, needs_chromium]

RUNTIME = Path(__file__).parents[3] / "build" / "web"
CAUSES = {
    "no moves": "NO_MOVES",
    "repetition": "REPETITION",
    "quiet moves": "QUIET_MOVES",
    "ending": "QUIET_MOVES",
}
SET_UP = """({ turn, pieces }) => new checkers.Position({
  game: checkers.game,
  turn,
  pieces: new Map(pieces.map(([square, color, king]) => [square, { color, king }])),
})"""
PERFT = f"""([start, depth]) => {{
  const count = (position, plies) => plies === 1 ? position.moves.length
    : position.moves.reduce((sum, move) => sum + count(position.push(move), plies - 1), 0);
  return count(({SET_UP})(start), depth);
}}"""
REPLAY = f"""async ([start, actions, withNetwork]) => {{
  const positions = [({SET_UP})(start)];
  for (const action of actions) positions.push(positions.at(-1).step(action));
  const seen = [];
  for (const position of positions) {{
    const output = withNetwork && !position.outcome && await checkers.evaluate(position);
    seen.push({{
      moves: position.moves.map((hops) => [
        [hops[0].from, ...hops.map((hop) => hop.to)],
        hops.map((hop) => hop.victim).filter(Boolean),
      ]),
      mask: [...position.mask().entries()].filter(([, legal]) => legal).map(([action]) => action),
      planes: [...position.observation()],
      outcome: position.outcome,
      ...(output && {{ probabilities: [...output.probabilities], value: output.value }}),
    }});
  }}
  return JSON.stringify(seen);
}}"""


@pytest.fixture(scope="module")
def page():
    with new_page("file:", width=400, height=700) as page:
        yield page


def as_data(board):
    pieces = [[square, int(color), king] for square, (color, king) in board.pieces.items()]
    return {"turn": int(board.turn), "pieces": pieces}


def random_ending(agent, rng):
    """Three to eight pieces, most of them kings, and often a lone one."""
    variant, pieces = agent.variant, {}
    squares = rng.permutation(variant.squares)[: rng.choice([3, 4, 4, 5, 6, 8])] + 1
    weaker = rng.choice([1, 1, 2])
    for index, square in enumerate(squares.tolist()):
        color = Color(int(index < weaker))
        pieces[square] = Piece(color, square in variant.crowning_row(color) or rng.random() < 0.8)
    return Board(write_fen(Color(rng.integers(2)), pieces), variant=variant, rules=agent.rules)


def random_game(start, rng, peaceful):
    """Its boards and actions. Players who are `peaceful` offer few captures, and so reach draws."""
    boards, actions = [start], []
    while not boards[-1].outcome() and len(actions) < 300:
        for action in rng.permutation(np.flatnonzero(boards[-1].action_mask())).tolist():
            board = boards[-1].copy()
            board.step(action)
            if (
                not peaceful
                or rng.random() < 0.03
                or not any(m.captures for m in board.legal_moves)
            ):
                break
        boards.append(board)
        actions.append(action)
    return boards, actions


def replay(page, boards, actions, with_network=False):
    return json.loads(page.evaluate(REPLAY, [as_data(boards[0]), actions, with_network]))


@pytest.mark.parametrize(
    ("variant", "fen", "depth"),
    [
        ("american", None, 6),
        ("american-6x6", None, 8),
        ("russian", None, 6),
        ("brazilian", None, 6),
        ("international", None, 5),
        ("international", MANY_PATHS, 2),
        ("international", WOLDOUBY, 8),
        ("russian", "B:W7,8,9,15,16,17,25,26,27:BK1,K5,K13,K31,K32", 3),
        ("american", "B:W14,15,22,23,32:BK10", 6),
    ],
    ids=range(9),
)
def test_perft(variant, fen, depth, page, tmp_path):
    visit(page, random_agent(variant=variant), tmp_path / "page.html")
    board = Board(fen, variant=variant)
    assert page.evaluate(PERFT, [as_data(board), depth]) == perft(board, depth)


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=str)
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"forced_capture": False, "repetitions": 2, "quiet_plies": 15},
        {"repetitions": None, "quiet_plies": None},
    ],
    ids=["official", "house rules", "no draws"],
)
def test_moves_planes_and_draws_in_random_games(variant, changes, page, tmp_path):
    agent = random_agent(variant=variant, rules=replace(variant.rules, **changes))
    visit(page, agent, tmp_path / "page.html")
    rng, causes = np.random.default_rng(0), set()
    whole_games, endings = (4, 24) if agent.rules.repetitions else (1, 1)
    for number in range(whole_games + endings):
        peaceful = number >= whole_games
        start = random_ending(agent, rng) if peaceful else Board(variant=variant, rules=agent.rules)
        boards, actions = random_game(start, rng, peaceful)
        for board, seen in zip(boards, replay(page, boards, actions), strict=True):
            moves = [[list(move.path), list(move.captures)] for move in board.legal_moves]
            assert sorted(seen["moves"]) == sorted(moves), board
            assert seen["mask"] == np.flatnonzero(board.action_mask()).tolist(), board
            assert np.array_equal(seen["planes"], board.observation().ravel()), board
            ours, theirs = board.outcome(), seen["outcome"]
            assert (ours and (ours.winner, ours.termination.name)) == (
                theirs and (theirs["winner"], CAUSES[theirs["cause"]])
            ), board
        causes.add(theirs and theirs["cause"])
    if not changes:
        assert causes >= {"no moves", "ending" if variant.flying else "quiet moves"}
    elif agent.rules.repetitions:
        assert causes >= {"no moves", "repetition", "quiet moves"}


def test_a_capture_does_not_restart_the_count_of_16_moves(page, tmp_path):
    visit(page, random_agent(variant="international"), tmp_path / "page.html")
    start, rng = Board("W:WK1,K2,K3:BK50", variant="international"), np.random.default_rng(0)
    games = (random_game(start, rng, peaceful=True) for _ in range(300))
    late_capture = (g for g in games if [len(b.pieces) for b in g[0][28::4]] == [4, 3])
    seen = replay(page, *next(late_capture))
    assert (len(seen) - 1, seen[-1]["outcome"]) == (32, {"winner": None, "cause": "ending"})


def assert_plays_as(agent, page):
    rng, values = np.random.default_rng(1), []
    for start in Board(variant=agent.variant), random_ending(agent, rng):
        boards, actions = random_game(start, rng, peaceful=len(start.pieces) < 9)
        seen = replay(page, boards, actions, with_network=True)[:-1]
        obs = np.stack([board.observation() for board in boards[:-1]])
        mask = np.stack([board.action_mask() for board in boards[:-1]])
        probabilities, value = agent.evaluate(obs, mask)
        np.testing.assert_allclose(
            [each["probabilities"] for each in seen], probabilities, atol=1e-4
        )
        np.testing.assert_allclose([each["value"] for each in seen], value, atol=1e-4)
        values += value.tolist()
    assert np.std(values) > 1e-3  # or any constant would agree


@pytest.mark.parametrize(
    ("kind", "variant"),
    [
        *product(networks.KINDS, ["american", "international"]),
        *product(["conv", "with-evaluator"], ["american-6x6", "russian", "brazilian"]),
    ],
)
def test_every_built_in_network_plays_as_its_agent(kind, variant, page, tmp_path):
    visit(page, agent := random_agent(kind, variant), tmp_path / "page.html")
    assert_plays_as(agent, page)


@pytest.mark.parametrize("name", checkpoints.shipped())
def test_the_shipped_agents_play_as_themselves(name, page, tmp_path):
    visit(page, agent := agents.load(name), tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 10e6
    assert_plays_as(agent, page)


@pytest.mark.skipif(not RUNTIME.is_dir(), reason="onnxruntime-web is not installed in build/web")
def test_a_users_network_plays_through_onnxruntime(page, tmp_path):
    pytest.importorskip("onnxscript")
    visit(page, agent := agents.Agent(Mine()), tmp_path / "page.html", runtime=RUNTIME)
    assert_plays_as(agent, page)
