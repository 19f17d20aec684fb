import copy
import pickle
import warnings

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from checkers_env import Board, Color, IllegalActionWarning, IllegalMoveError, Rules, Termination
from checkers_env.openings import ballot_boards
from checkers_env.opponents import Baseline
from tests import plain_rules
from tests.playing import DOUBLE_JUMP, any_legal, assert_same, first_legal, last_legal, make

INFO = {"action_mask", "player", "actor", "winner", "termination", "opponent"}


def facts(info):
    return info["player"], info["actor"], info["winner"], info["termination"]


def play(env, *moves):
    for move in moves:
        for action in env.unwrapped.board.actions(move):
            result = env.step(action)
    return result


def finish(env, seed):
    """Every result of a random game from where the environment stands."""
    rng, results = np.random.default_rng(seed), []
    while not results or not results[-1][2]:
        results.append(env.step(any_legal(rng, env.unwrapped.action_masks())))
    return results


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"opponent": None, "on_illegal": "random"},
        {"opponent": ["greedy", first_legal], "opening": "two-move", "color": "alternate"},
    ],
)
def test_gymnasium_s_checker(options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", IllegalActionWarning)  # the checker ignores the mask
        check_env(make(**options).unwrapped)


@pytest.mark.parametrize("forced", [True, False])
def test_self_play_shows_what_a_board_does(forced):
    rules, rng = Rules(forced_capture=forced, quiet_plies=12), np.random.default_rng(0)
    env, endings = make(opponent=None, rules=rules), set()
    for _ in range(12):
        (obs, info), board = env.reset(), Board(rules=rules)
        assert facts(info) == (0, -1, -1, 0)
        while not board.outcome():
            assert_same((obs, info["action_mask"]), (board.observation(), board.action_mask()))
            action, actor = any_legal(rng, info["action_mask"]), board.turn
            board.step(action)
            obs, reward, terminated, truncated, info = env.step(action)
            winner, termination = board.outcome() or (None, 0)
            assert facts(info) == (board.turn, actor, -1 if winner is None else winner, termination)
            assert (reward, terminated, truncated) == (winner is not None, termination > 0, False)
        assert_same(obs, board.observation())
        assert info.keys() == INFO
        assert info["action_mask"].all()
        assert env.unwrapped.action_masks().all()
        endings.add(termination)
    assert {Termination.NO_MOVES, Termination.QUIET_MOVES} <= endings


@pytest.mark.parametrize("opponent", ["greedy", first_legal, Baseline("greedy")])
@pytest.mark.parametrize(
    ("fen", "move", "reward", "left"),
    [
        ("B:W14:B9", "9x18", 1, {18: (0, False)}),
        ("W:W24:B19", "24x15", 1, {15: (1, False)}),
        ("B:W18:B9", "9-14", -1, {9: (1, False)}),
        ("W:W24:B15", "24-19", -1, {24: (0, False)}),
    ],
)
def test_the_last_reward_and_observation_are_the_agent_s(opponent, fen, move, reward, left):
    env, agent = make(opponent=opponent), Board(fen).turn
    env.reset(options={"fen": fen})
    obs, *flags, info = play(env, move)
    assert flags == [reward, True, False]
    assert facts(info) == (agent, agent, agent if reward > 0 else agent.other, Termination.NO_MOVES)
    assert np.array_equal(obs, plain_rules.planes(left, agent))


@pytest.mark.parametrize("color", ["black", "white"])
def test_a_random_agent_always_sees_its_own_side_and_loses_to_a_search(color):
    env, agent = make(opponent="alphabeta:4", color=color), Color[color.upper()]
    for seed in range(3):
        _, info = env.reset(seed=seed)
        assert (env.unwrapped.board.last_move is None) == (agent == Color.BLACK)
        results = finish(env, seed)
        assert {info["player"], *(result[4]["player"] for result in results)} == {agent}
        assert [result[1] for result in results] == [0] * (len(results) - 1) + [-1]


def test_the_opponent_waits_for_a_multi_jump_and_then_replies_in_full():
    env = make()
    env.reset(options={"fen": "B:W14,23,32:B1,9,19"})
    obs, _, _, _, info = env.step(40)
    assert (env.unwrapped.board.jumping, obs[4].sum(), facts(info)) == (18, 1, (0, 0, -1, 0))
    env.step(49)
    assert str(env.unwrapped.board.last_move) == "32x23x16"


def test_a_draw_terminates_with_no_reward():
    env = make(opponent=None)
    env.reset(options={"fen": "B:WK32:BK1"})
    obs, *flags, info = play(env, *["1-5", "32-28", "5-1", "28-32"] * 2)
    assert (flags, facts(info)) == ([0, True, False], (0, 1, -1, Termination.REPETITION))
    assert (obs[6] == 1).all()


@pytest.mark.parametrize("quiet_plies", [80, 100, 101, 300])
def test_the_history_holds_the_longest_quiet_run(quiet_plies):
    env = make(opponent=None, rules=Rules(repetitions=1000, quiet_plies=quiet_plies))
    env.reset(options={"fen": "B:WK32:BK1"})
    results = [env.step([0, 0, 100, 100][ply % 4]) for ply in range(quiet_plies)]
    assert [result[2] for result in results] == [False] * (quiet_plies - 1) + [True]
    assert results[-1][0][6, 0, 0] == np.float32(quiet_plies // 4 / 999)


def test_only_the_step_limit_truncates_and_the_mask_stays_true():
    env = make(opponent=None, max_episode_steps=2)
    env.reset()
    _, *flags, info = play(env, "11-15", "24-19")
    assert (flags, info["action_mask"].sum(), info["termination"]) == ([0, False, True], 1, 0)


def test_stepping_needs_a_game():
    env = make()
    with pytest.raises(ResetNeeded, match="no game yet"):
        env.step(8)
    env.reset(seed=0)
    finish(env, 0)
    with pytest.raises(ResetNeeded, match="game is over"):
        env.step(8)


def test_colours():
    def colors(color, seed, count):
        env = make(color=color)
        env.reset(seed=99)
        return [env.reset(seed=None if game else seed)[1]["player"] for game in range(count)]

    assert colors("alternate", 4, 5) == [0, 1, 0, 1, 0]
    assert colors("alternate", 7, 5) == [1, 0, 1, 0, 1]
    assert 160 < sum(colors("random", 0, 400)) < 240
    assert colors("random", 0, 20) == colors("random", 0, 20) != colors("random", 1, 20)
    assert make(opponent=None, color="white").reset()[1]["player"] == Color.BLACK


@pytest.mark.parametrize("deck", ["two-move", "three-move"])
def test_every_ballot_is_drawn(deck):
    env = make(opponent=None, opening=deck)
    env.reset(seed=0)
    drawn = {env.reset()[0].tobytes() for _ in range(2500)}
    assert drawn == {board.observation().tobytes() for board in ballot_boards(deck)}


def test_a_ballot_keeps_the_agent_s_colour():
    env = make(opening="three-move", color="black")
    assert env.reset(seed=0)[1]["player"] == env.unwrapped.board.turn == Color.BLACK


def test_given_positions_put_the_agent_to_move():
    fens = {"W:WK27:B28", DOUBLE_JUMP}
    env = make(opening=["W:WK27:B28", Board(DOUBLE_JUMP)], color="black")
    env.reset(seed=0)
    starts = {(env.reset()[1]["player"], env.unwrapped.board.fen()) for _ in range(30)}
    assert starts == {(Board(fen).turn, fen) for fen in fens}


def test_a_game_can_start_in_mid_jump():
    board, env = Board(DOUBLE_JUMP), make(color="white")
    board.step(40)
    obs, info = env.reset(options={"fen": board})
    assert_same((obs, info["action_mask"]), (board.observation(), board.action_mask()))
    env.step(49)
    assert str(env.unwrapped.board.last_move) == "32x23"


def test_a_board_brings_its_history_and_a_fen_lasts_for_one_game():
    board, env = Board("B:WK32:BK1"), make(opponent=None)
    for move in ["1-5", "32-28", "5-1", "28-32", "1-5", "32-28", "5-1"]:
        board.push(move)
    env.reset(options={"fen": board, "unknown": 1})
    assert play(env, "28-32")[4]["termination"] == Termination.REPETITION
    assert_same(env.reset()[0], Board().observation())


@pytest.mark.parametrize("opponent", [None, "random", first_legal])
def test_an_illegal_action_forfeits_and_warns_once(opponent):
    env = make(opponent=opponent, color="white")
    with pytest.warns(IllegalActionWarning, match="evaluate_policy") as caught:  # noqa: PT031
        for _ in range(2):
            before, info = env.reset()
            agent = info["player"]
            obs, *flags, info = env.step(127)
            assert flags == [-1, True, False]
            assert facts(info) == (agent, agent, 1 - agent, Termination.FORFEIT)
            assert_same(obs, before)
    assert [warning.filename for warning in caught] == [__file__]


def test_an_illegal_action_is_replaced_by_any_legal_one():
    env, played = make(opponent=None, on_illegal="random"), set()
    for seed in range(80):
        env.reset(seed=seed)
        assert env.step(127)[1:4] == (0, False, False)
        played.add(env.unwrapped.board.last_move)
    assert played == set(Board().legal_moves)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: env.step(0), "the agent: action 0 is illegal .* 40"),
        (lambda env: env.step(128), "from 0 to 127"),
        (lambda env: env.step(np.int64(-1)), "from 0 to 127"),
        (lambda env: env.step(40.0), "from 0 to 127"),
        (lambda env: env.step([40]), "from 0 to 127"),
        (lambda env: env.reset(seed=-1), "seed"),
        (lambda env: env.reset(seed=[1]), "seed"),
        (lambda env: env.reset(seed=1, options={"fen": "B:W33:B1"}), "33 is off the board"),
        (lambda env: env.reset(seed=1, options={"fen": "B:WK32:B28"}), "game is over"),
        (lambda env: env.reset(options={"fen": 3}), "a FEN, a Board"),
        (lambda env: env.reset(options=DOUBLE_JUMP), "options must be a dict"),
        (lambda env: env.unwrapped.set_opponent([first_legal, "best"]), "play against 'best'"),
    ],
)
def test_bad_input_changes_nothing(call, message):
    env = make(on_illegal="raise")
    env.reset(seed=0, options={"fen": DOUBLE_JUMP})
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match=message):
        call(env)
    assert_same([finish(env, 0), env.reset()], [finish(twin, 0), twin.reset()])


@pytest.mark.parametrize("action", [np.int32(8), np.uint8(8), np.int64(8), np.array(8)])
def test_any_integer_scalar_is_an_action(action):
    env = make(opponent=None)
    env.reset()
    env.step(action)
    assert str(env.unwrapped.board.last_move) == "9-13"


class Cheat:
    def choose(self, board):
        return Board().legal_moves[0]


@pytest.mark.parametrize("on_illegal", ["forfeit", "random"])
@pytest.mark.parametrize("cheat", [Cheat(), lambda obs, mask: [0]])
def test_an_opponent_s_illegal_move_always_raises(cheat, on_illegal):
    env = make(opponent=cheat, color="black", on_illegal=on_illegal)
    env.reset()
    with pytest.raises(IllegalMoveError, match="the opponent"):
        env.step(8)
    assert env.unwrapped.board.fen() == Board().fen()


def test_a_list_of_opponents_gives_one_to_each_whole_game():
    def named(name):
        return lambda obs, mask: asked.add(name) or first_legal(obs, mask)

    env, games = make(opponent=[named("a"), named("b"), "random"]), set()
    for seed in range(15):
        asked = set()
        env.reset(seed=seed)
        finish(env, seed)
        games.add("".join(asked))
    assert games == {"a", "b", ""}


def test_set_opponent_waits_for_the_next_game():
    env = make(opponent=first_legal, color="black")
    env.reset()
    env.unwrapped.set_opponent(None)
    assert env.step(8)[4]["player"] == Color.BLACK
    env.reset()
    assert env.step(8)[4]["player"] == Color.WHITE


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("opponent", [None, "random", last_legal, Baseline("random")])
def test_a_copy_in_mid_jump_plays_on_alike(duplicate, opponent):
    env = make(opponent=opponent)
    env.reset(seed=0, options={"fen": "B:W14,23,28,29,30:B1,2,9"})
    env.step(40)
    twin = duplicate(env)
    assert twin.unwrapped.board.jumping == 18
    assert_same([finish(env, 1), env.reset()], [finish(twin, 1), twin.reset()])


def test_what_is_returned_is_the_caller_s_own():
    env = make(opponent=None)
    obs, info = env.reset()
    kept = copy.deepcopy((obs, info))
    env.unwrapped.board.push("11-15")
    env.step(8)
    assert_same((obs, info), kept)
    assert env.unwrapped.action_masks().dtype == np.bool_


def test_render_modes(capsys):
    envs = {mode: make(opponent=None, render_mode=mode) for mode in ("ansi", "rgb_array", "human")}
    for env in envs.values():
        env.reset()
    assert envs["ansi"].render() == str(Board())
    assert str(Board()) in capsys.readouterr().out
    frame = envs["rgb_array"].render()
    assert (frame.dtype, frame.ndim, frame.shape[2]) == (np.uint8, 3, 3)
