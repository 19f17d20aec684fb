import pytest

import agents


@pytest.fixture
def benchmark_module():
    pytest.importorskip("pyspiel")
    from benchmarks import mcts_match

    return mcts_match


def test_the_bot_plays_whole_games_without_a_forfeit(benchmark_module):
    result = agents.match(benchmark_module.OpenSpielMcts(10), "random", pairs=1)
    assert not result.forfeits
    assert result.wins


def test_openspiels_own_draw_rule_stays_40_plies_away(benchmark_module):
    games = agents.match("alphabeta:2", "alphabeta:2", pairs=3).games
    board = next(game for game in games if game.tags["Termination"] == "quiet moves").end()
    board.pop()
    bot = benchmark_module.OpenSpielMcts(10)
    assert bot.choose(board) in board.legal_moves

    # Play on, and offer no capture.
    state, plies = bot.state_of(board), 0
    while not state.is_terminal():
        steps = [state.child(action) for action in state.legal_actions()]
        state = max(steps, key=lambda child: sum(a % 2 == 0 for a in child.legal_actions()))
        plies += 1
    assert (plies, state.returns()) == (40, [0, 0])
