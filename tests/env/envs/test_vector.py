import copy
import pickle
import warnings
import weakref

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from checkers_env import Board, IllegalActionWarning, IllegalMoveError, Rules
from checkers_env.core.compiler.lanes import LANES
from checkers_env.core.simulation import STREAMING_BYTES
from checkers_env.opponents import as_player
from tests.playing import (
    DOUBLE_JUMP,
    any_legal,
    assert_same,
    first_legal,
    last_legal,
    make,
    make_vec,
    rollout,
)

ENDINGS = ["B:WK32,21:BK1,12", "W:WK18,K19:BK3", "B:W14,23,28:B1,9"]
SETTINGS = {
    "self-play": {"opponent": None},
    "built in": {"opponent": ["random", "greedy", "alphabeta:2"], "opening": "three-move"},
    "guests": {"opponent": [first_legal, as_player(last_legal), "random"], "opening": ENDINGS},
    "step limit": {"opponent": last_legal, "color": "alternate", "max_episode_steps": 7},
    "draws": {"opponent": None, "opening": ENDINGS, "rules": Rules(repetitions=2, quiet_plies=9)},
    "no draws": {"opening": ENDINGS, "rules": Rules(repetitions=None, quiet_plies=None)},
    "house rule": {"on_illegal": "random", "rules": Rules(forced_capture=False, quiet_plies=1)},
    "strict": {"on_illegal": "raise", "max_episode_steps": 11},
}


@pytest.mark.filterwarnings("ignore::checkers_env.IllegalActionWarning")
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("options", SETTINGS.values(), ids=SETTINGS)
def test_it_equals_single_environments_step_for_step(options, mode):
    count, rng, ends = 4, np.random.default_rng(0), 0
    ours = make_vec(count, autoreset_mode=mode, **options)
    theirs = SyncVectorEnv([lambda: make(**options)] * count, autoreset_mode=mode)
    assert ours.autoreset_mode is ours.metadata["autoreset_mode"] is mode
    assert ours.single_observation_space == theirs.single_observation_space
    assert ours.action_space == theirs.action_space
    assert_same(ours.reset(seed=3), theirs.reset(seed=3))
    for _ in range(110):
        masks = ours.action_masks()
        assert_same(masks, np.stack(theirs.call("action_masks")))
        actions = any_legal(rng, masks)
        if options.get("on_illegal") != "raise":
            actions[rng.random(count) < 0.01] = 127
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        finished = result[2] | result[3]
        ends += finished.sum()
        if mode is AutoresetMode.DISABLED and finished.any():
            obs, info = ours.reset(options={"reset_mask": finished})
            assert_same(obs, theirs.reset(options={"reset_mask": finished})[0])
            assert_same(info["action_mask"], ours.action_masks().view(np.int8))
    assert ends >= count


def _in_mid_jump():
    board = Board("B:W14,23,28,K30:B1,9,K2")
    board.step(board.actions("9x18x27")[0])
    return board


SIDE_BY_SIDE = SETTINGS | {
    "default": {},
    "kings": {"opening": [*ENDINGS, "B:WK14,K15,K22,K23,27:BK1,K2,K4,K12", _in_mid_jump()]},
    "repetitions": {"opening": ENDINGS, "rules": Rules(repetitions=2, quiet_plies=12)},
    "free captures": {"rules": Rules(forced_capture=False), "max_episode_steps": 40},
    "6x6": pytest.param(
        {"variant": "american-6x6", "on_illegal": "random"}, marks=pytest.mark.slow
    ),
}


@pytest.mark.filterwarnings("ignore::checkers_env.IllegalActionWarning")
@pytest.mark.parametrize("options", SIDE_BY_SIDE.values(), ids=SIDE_BY_SIDE)
@pytest.mark.slow
def test_boards_that_are_stepped_side_by_side_play_as_they_do_one_by_one(options):
    few, rng = LANES - 1, np.random.default_rng(0)
    options = {"dtype": np.uint8} | options  # only small observations go through lanes
    parts = [make_vec(few, **options) for _ in range(11)]  # a block, a group of lanes and a rest
    whole = make_vec(few * len(parts), **options)
    whole.reset(seed=0)
    for index, part in enumerate(parts):
        part.reset(seed=few * index)
    for _ in range(150):
        actions = any_legal(rng, whole.action_masks())
        if options.get("on_illegal") != "raise":
            stray = rng.random(len(actions)) < 0.005
            actions[stray] = rng.integers(whole.single_action_space.n, size=stray.sum())
        results = [*map(type(whole).step, parts, np.split(actions, len(parts)))]
        for place, array in enumerate(whole.step(actions)[:4]):
            assert_same(array, np.concatenate([result[place] for result in results]))
        rows = np.split(whole.get_state(), len(parts))
        for ours, part in zip(rows, parts, strict=True):
            theirs = part.get_state()  # a history without a limit grows with its longest row
            assert_same(ours[:, : theirs.shape[1]], theirs[:, : ours.shape[1]])


def test_a_policy_is_called_once_per_hop_for_the_whole_batch():
    def policy(obs, mask):
        batches.append((obs.shape, mask.shape))
        return first_legal(obs, mask)

    batches, envs = [], make_vec(50, opponent=policy, color="white")
    envs.reset(seed=0)
    assert batches == [((50, 7, 8, 8), (50, 128))]
    # White's reply is a double jump on 20 boards and a step on the rest.
    envs.reset(options={"fen": ["B:W32:B1,19,24"] * 20 + ["B:W32:B1,24"] * 30})
    batches.clear()
    envs.step([Board("B:W32:B24").actions("24-27")[0]] * 20 + [0] * 30)
    assert [obs[0] for obs, _ in batches] == [50, 20]


def test_a_player_is_called_once_per_whole_move():
    class Recorder:
        def choose(self, board):
            seen.append(board.fen())
            return board.legal_moves[0]

    seen, envs = [], make_vec(2, opponent=Recorder())
    envs.reset(options={"fen": "B:W32:B1,19,24"})
    envs.step(Board("B:W32:B24").actions("24-27") * 2)
    assert seen == ["W:W32:B1,19,27"] * 2
    assert envs.board(1).fen() == "B:W16:B1"


def test_set_opponent_reaches_each_board_at_its_next_game():
    envs = make_vec(2, opponent=first_legal, color="black")
    envs.reset(seed=0)
    envs.set_opponent(None)
    envs.reset(options={"reset_mask": np.array([False, True])})
    assert envs.step([8, 8])[4]["player"].tolist() == [0, 1]


def test_a_restarting_row_ignores_its_action():
    envs = make_vec(2, opponent=None, on_illegal="raise")
    envs.reset(options={"fen": ["B:W14:B9", Board()]})
    assert envs.step([40, 8])[2].tolist() == [True, False]
    obs, reward, terminated, _, info = envs.step([127, 8])
    assert (reward[0], terminated[0], info["actor"].tolist()) == (0, False, [-1, 1])
    assert_same(obs[0], Board().observation())


def test_stepping_needs_games():
    envs = make_vec(2, autoreset_mode="disabled")
    partial = {"reset_mask": np.array([True, False])}
    for call in (lambda: envs.step([8, 8]), envs.get_state, lambda: envs.reset(options=partial)):
        with pytest.raises(ResetNeeded, match="no game yet"):
            call()
    envs.reset(options={"fen": [DOUBLE_JUMP, "B:W14:B9"]})
    envs.step([40, 40])
    with pytest.raises(ResetNeeded, match="board 1 is over"):
        envs.step([49, 8])


def test_forfeits_warn_once():
    envs = make_vec(3)
    envs.reset()
    with pytest.warns(IllegalActionWarning) as caught:
        rewards = [envs.step([127] * 3)[1].tolist() for _ in range(3)]
    assert rewards == [[-1] * 3, [0] * 3, [-1] * 3]
    assert [warning.filename for warning in caught] == [__file__]


def test_seeds():
    def start(seed):
        return make_vec(3, opening="three-move").reset(seed=seed)

    for same in ([5, 6, 7], np.array([5, 6, 7]), range(5, 8), np.int64(5)):
        assert_same(start(same), start(5))
    assert_same(start([None, 6, None])[0][1], start(5)[0][1])
    unseeded = [make_vec(64, opening="three-move").reset()[0] for _ in range(2)]
    assert not np.array_equal(*unseeded)


def locked(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "actions",
    [
        [8, 9, 10],
        np.array([8, 9, 10], np.uint8),
        np.array([8, 9, 10], ">i4"),
        np.array([10, 0, 9, 0, 8])[::-2],
        locked(np.array([8, 9, 10])),
        np.frombuffer(b"\0" + np.array([8, 9, 10]).tobytes(), np.int64, offset=1),
    ],
)
def test_any_integer_array_holds_actions(actions):
    envs = make_vec(3, opponent=None)
    envs.reset()
    envs.step(actions)
    assert [str(envs.board(row).last_move) for row in range(3)] == ["9-13", "10-14", "11-15"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda envs: envs.step([8, 0]), "the agent on board 1: action 0 is illegal"),
        (lambda envs: envs.step([8, 128]), "board 1 has 128"),
        (lambda envs: envs.step([-1, 8]), "board 0 has -1"),
        (lambda envs: envs.step(np.array([8, 2**63 + 8], np.uint64)), "board 1 has 9223"),
        (lambda envs: envs.step([8]), r"shape \(2,\)"),
        (lambda envs: envs.step([[8], [8]]), r"shape \(2,\)"),
        (lambda envs: envs.step([8, [8]]), r"shape \(2,\)"),
        (lambda envs: envs.step([8.0, 8.0]), "float64"),
        (lambda envs: envs.step([True, True]), "bool"),
        (lambda envs: envs.reset(seed=[1]), "each of 2 boards"),
        (lambda envs: envs.reset(seed=1.5), "seed"),
        (lambda envs: envs.reset(seed=1, options={"fen": [DOUBLE_JUMP]}), "list of 2"),
        (lambda envs: envs.reset(seed=1, options={"fen": [DOUBLE_JUMP, ""]}), "empty"),
        (lambda envs: envs.reset(options={"reset_mask": [1, 0]}), "booleans"),
        (lambda envs: envs.board(2), "from 0 to 1"),
    ],
)
def test_bad_input_changes_nothing(call, message):
    envs = make_vec(2, on_illegal="raise", color="black")
    envs.reset(seed=0)
    before = envs.get_state()
    with pytest.raises(ValueError, match=message):
        call(envs)
    assert_same(envs.get_state(), before)


@pytest.mark.parametrize("mode", ["next-step", "same-step"])
@pytest.mark.parametrize(
    ("answer", "error"), [([0, 0], IllegalMoveError), ([8], ValueError), (None, KeyboardInterrupt)]
)
def test_a_policy_that_fails_changes_nothing(mode, answer, error):
    def policy(obs, mask):
        if answer is None:
            raise KeyboardInterrupt
        return answer

    envs = make_vec(2, opponent=policy, color="black", autoreset_mode=mode)
    envs.reset(seed=0)
    before = envs.get_state()
    with pytest.raises(error):
        envs.step([8, 8])
    assert_same(envs.get_state(), before)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("opponent", "minimax", "against 'minimax'.*random.*greedy.*alphabeta:N"),
        ("opponent", "alphabeta:13", "from 1 to 12"),
        ("opponent", [], "empty"),
        ("opponent", ["random", 3], "a policy"),
        ("color", "red", "'random', 'alternate', 'black', 'white'"),
        ("opening", DOUBLE_JUMP, "a list of one or more FENs"),
        ("opening", [], "'two-move', 'three-move'"),
        ("opening", ["B:WK32:B28"], "game is over"),
        ("on_illegal", "ignore", "'forfeit', 'raise', 'random'"),
        ("rules", "official", "checkers_env.Rules"),
        ("render_mode", "svg", "'ansi', 'rgb_array', 'human'"),
    ],
)
def test_both_environments_refuse_a_bad_option(option, value, message):
    for build in (make, lambda **options: make_vec(2, **options)):
        with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match=message):
            build(**{option: value})


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (0, {}, "from 1 to 65,536"),
        (65_537, {}, "from 1 to 65,536"),
        (2, {"num_threads": 0}, "from 1 to 256"),
        (2, {"autoreset_mode": "never"}, "'next-step', 'same-step' or 'disabled'"),
        (2, {"copy": "no"}, "True, False"),
        (2, {"max_episode_steps": 0}, "max_episode_steps"),
    ],
)
def test_a_bad_vector_option(count, options, message):
    with pytest.raises(ValueError, match=message):
        make_vec(count, **options)


@pytest.mark.parametrize("fresh", [True, False])
def test_arrays_are_fresh_unless_copy_is_off(fresh):
    def arrays(result):
        return [*result[:4], *(result[4][key] for key in result[4] if key[0] != "_")]

    envs = make_vec(2, opponent=None, copy=fresh)
    envs.reset()
    first = envs.step([8, 8])
    locked(first[0])  # what a caller does to an array object must not reach the next step
    second = envs.step([8, 8])
    shared = {np.shares_memory(*pair) for pair in zip(arrays(first), arrays(second), strict=True)}
    assert shared == {not fresh}
    assert_same(second[0][1], envs.board(1).observation())


@pytest.mark.parametrize("count", [1, 16, 300])
def test_arrays_that_are_kept_or_changed_affect_no_other_step(count):
    def arrays(result):
        return [*result[:4], *result[4].values()]

    keeper, spoiler = make_vec(count), make_vec(count)
    keeper.reset(seed=0)
    spoiler.reset(seed=0)
    kept, copies = [], []
    for _ in range(300 if count < 300 else 5):  # more than one block of short arrays
        actions = keeper.action_masks().argmax(1)
        kept.append(arrays(keeper.step(actions)))
        copies.append([])
        for array in arrays(spoiler.step(actions)):
            copies[-1].append(array.copy())
            array[:] = 0
    assert_same(kept, copies)


@pytest.mark.parametrize(
    "part", [lambda array: array[3][1:], memoryview, np.from_dlpack, lambda array: array.flat]
)
def test_memory_is_not_used_again_while_any_part_of_it_is_kept(part):
    envs = make_vec(64)
    obs, info = envs.reset(seed=0)
    kept = [part(obs), part(info["action_mask"])]
    copies = [np.array(each) for each in kept]
    del obs, info
    for _ in range(4):
        envs.step(envs.action_masks().argmax(1))
    assert_same([np.array(each) for each in kept], copies)


@pytest.mark.parametrize("count", [2, 64])
def test_any_one_array_can_be_kept_while_the_others_are_dropped(count):
    envs = make_vec(count, max_episode_steps=3)
    envs.reset(seed=0)
    for place in range(14):
        *arrays, info = envs.step(envs.action_masks().argmax(1))
        kept = [*arrays, *info.values()][place]
        kept[:] = 0 if place > 8 else kept  # the flags, which must come back true
        copied = kept.copy()
        del arrays, info
        for _ in range(3):
            assert envs.step(envs.action_masks().argmax(1))[4]["_winner"].all()
        assert_same(kept, copied)


def test_no_observation_is_held_back():
    envs = make_vec(2)
    envs.reset(seed=0)
    obs = weakref.ref(envs.step(envs.action_masks().argmax(1))[0])
    assert obs() is None


@pytest.mark.parametrize("ending", ["step", "set_state", "copy", "partial reset"])
def test_a_finished_game_is_never_stepped_while_autoreset_is_disabled(ending):
    envs = make_vec(2, autoreset_mode="disabled", max_episode_steps=1)
    envs.reset(seed=0)
    envs.step(envs.action_masks().argmax(1))
    if ending == "set_state":
        state = envs.get_state()
        envs.reset()
        envs.set_state(state)
    elif ending == "copy":
        envs = copy.deepcopy(envs)
    elif ending == "partial reset":
        envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(ResetNeeded, match="is over"):
        envs.step(envs.action_masks().argmax(1))


def test_a_searching_opponent_finishes_its_games_after_it_is_replaced():
    replaced, kept = (make_vec(8, opponent="alphabeta:2") for _ in range(2))
    for envs in (replaced, kept):
        envs.reset(seed=0)
    replaced.set_opponent("random")
    assert_same(rollout(replaced, 6)[-1][0], rollout(kept, 6)[-1][0])


def through_read_only_memory(envs):
    buffers = []
    data = pickle.dumps(envs, protocol=5, buffer_callback=buffers.append)
    frozen = [bytes(buffer.raw()) for buffer in buffers]
    return pickle.loads(data, buffers=frozen)


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs)), through_read_only_memory],
)
def test_a_copy_in_mid_jump_plays_on_alike(duplicate):
    envs = make_vec(4, opponent=["random", last_legal], copy=False, num_threads=2)
    envs.reset(seed=0, options={"fen": DOUBLE_JUMP})
    envs.step([40] * 4)
    twin = duplicate(envs)
    assert twin.board(3).jumping == 18
    assert_same(rollout(twin, 40), rollout(envs, 40))


def test_a_batch_that_is_written_past_the_caches_is_the_same():
    large, small = (
        make_vec(count, opening=ENDINGS) for count in (STREAMING_BYTES // (4 * 7 * 64), 8)
    )
    large.reset(seed=0)
    small.reset(seed=STREAMING_BYTES // (4 * 7 * 64) - 8)
    for _ in range(6):
        obs = large.step(large.action_masks().argmax(1))[0]
        assert_same(obs[-8:], small.step(small.action_masks().argmax(1))[0])


def test_gymnasium_s_episode_statistics():
    envs = RecordEpisodeStatistics(make_vec(1))
    envs.reset(options={"fen": "B:W14,23:B9"})
    envs.step([40])
    episode = envs.step([49])[4]["episode"]
    assert (episode["r"].tolist(), episode["l"].tolist()) == ([1], [2])


def test_rendering_gives_one_picture_a_board():
    envs = make_vec(2, opponent=None, render_mode="ansi")
    envs.reset(options={"fen": ENDINGS[:2]})
    assert envs.render() == tuple(str(Board(fen)) for fen in ENDINGS[:2])
