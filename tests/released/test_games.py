"""Seeded games, and the play of the Elo ladder's rungs, are those of the releases."""

import pytest

import agents
from checkers_env import Board
from tests.released import games, stored

FIRST_AGENT = "pretrained-1"
QUICK = ["single, defaults", "single, self-play", "vector, a list", "vector, draws", "ballots"]
QUICK += ["Baseline, alphabeta:4", "match, a policy", "rung alphabeta:3"]


@pytest.mark.filterwarnings("ignore::checkers_env.IllegalActionWarning")
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in games.DIGESTS],
)
def test_seeded_games(name, released):
    play, *arguments = games.DIGESTS[name]
    assert play(*arguments) == released("digests")[name]


def test_the_first_agents_policy_and_value(released):
    expected = released("first/expected")[FIRST_AGENT]
    assert stored.opinion(agents.load(FIRST_AGENT)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_the_first_agents_searches(released):
    agent = agents.load(FIRST_AGENT)
    for case in released("searches"):
        found = agent.with_search(depth=case["depth"]).analyze(Board(case["fen"]))
        assert str(found.move) == case["move"], case
        assert found.value == pytest.approx(case["value"], abs=1e-3), case
        assert 1 <= found.depth <= case["depth"]
        assert found.nodes > 0
