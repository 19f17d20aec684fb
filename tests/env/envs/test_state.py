import numpy as np
import pytest

from checkers_env import Rules, Termination
from checkers_env.core.rules.american.rulebook import GAME
from tests.playing import DOUBLE_JUMP, assert_same, first_legal, last_legal, make_vec, rollout

KINGS = "B:WK29,K30:BK3,K4"


def under_way(count=6, steps=9, **options):
    envs = make_vec(count, opening=[KINGS, "B:W14,23,28,29:B1,2,9"], **options)
    envs.reset(seed=0)
    return envs, rollout(envs, steps)[-1]


@pytest.mark.parametrize("opponent", [None, "random", ["alphabeta:1", last_legal]])
@pytest.mark.parametrize("steps", [1, 9])
def test_a_restored_state_repeats_the_future(opponent, steps):
    envs, (obs, *_, info) = under_way(steps=steps, opponent=opponent, max_episode_steps=20)
    state = envs.get_state()
    future = rollout(envs, 40)
    assert_same(envs.set_state(state), (obs, info))
    assert_same(envs.get_state(), state)
    assert_same(rollout(envs, 40), future)


def test_rows_move_to_another_environment_in_any_order_and_layout():
    source, (obs, *_) = under_way(opponent=None)
    rows = [5, 0, 0, 3]
    state = np.asfortranarray(source.get_state()[rows])
    state.flags.writeable = False
    target = make_vec(4, opponent=None)
    assert_same(target.set_state(state)[0], obs[rows])
    ours, theirs = (envs.step(envs.action_masks().argmax(1))[0] for envs in (target, source))
    assert_same(ours, theirs[rows])


def test_a_foreign_row_meets_this_environment_s_opponent_with_the_agent_to_move():
    source = make_vec(1, opponent=None)
    source.reset()
    source.step([8])
    target = make_vec(1, opponent=first_legal, color="black")
    assert target.set_state(source.get_state())[1]["player"] == [1]
    assert target.step([8])[4]["player"] == [1]


def test_rows_are_judged_by_the_rules_of_the_environment_that_takes_them():
    source = make_vec(1, opponent=None, rules=Rules(repetitions=None, quiet_plies=None))
    source.reset(options={"fen": "B:WK32:BK1"})
    for ply in range(150):
        source.step([[0, 0, 100, 100][ply % 4]])
    _, info = make_vec(1, opponent=None).set_state(source.get_state())
    assert info["termination"] == [Termination.REPETITION]


@pytest.mark.filterwarnings("ignore::checkers_env.IllegalActionWarning")
def test_a_forfeit_survives():
    envs = make_vec(1)
    envs.reset()
    envs.step([127])
    assert envs.set_state(envs.get_state())[1]["termination"] == [Termination.FORFEIT]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda state: state[:-1],
        lambda state: state[:, :9],
        lambda state: state[0],
        lambda state: state.astype(float),
        lambda state: [[1], [1, 2]],
        lambda state: None,
        np.zeros_like,
    ],
)
def test_what_is_no_state_changes_nothing(spoil):
    envs, _ = under_way()
    before = envs.get_state()
    with pytest.raises(ValueError, match="get_state"):
        envs.set_state(spoil(before))
    assert_same(envs.get_state(), before)


@pytest.mark.parametrize("mid_jump", [False, True])
def test_a_damaged_row_is_refused_or_is_a_game_that_can_be_played(mid_jump):
    envs = make_vec(1, opponent=["greedy", first_legal], on_illegal="raise")
    envs.reset(seed=0, options={"fen": DOUBLE_JUMP if mid_jump else KINGS})
    rollout(envs, 1 if mid_jump else 3)
    good, refused = envs.get_state(), set()
    for column in range(20):  # past the game and the seat, into the history
        for flipped in [-1, -(2**63), *(1 << bit for bit in range(0, 63, 1 + 3 * (column > 6)))]:
            damaged = good.copy()
            damaged[0, column] ^= flipped
            try:
                envs.set_state(damaged)
            except ValueError:
                refused.add(column)
                continue
            for _ in range(2):
                board = envs.board(0)
                assert board.last_move is None or set(board.last_move.path) <= set(range(1, 33))
                obs = envs.step(envs.action_masks().argmax(1))[0]
                assert obs in envs.observation_space
    assert refused >= set(range(GAME.names.index("move") + 1))
