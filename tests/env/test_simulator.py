import copy
import pickle

import numpy as np
import pytest

from checkers_env import Board, IllegalMoveError, InvalidMoveError, Rules, Simulator, Termination
from checkers_env.variants import VARIANTS
from tests.playing import DOUBLE_JUMP, any_legal, assert_same, cases_of, make, make_vec

KINGS = "B:WK32:BK1,4"
THERE_AND_BACK = ["1-5", "32-28", "5-1", "28-32"]
every_variant = pytest.mark.parametrize("variant", cases_of(*VARIANTS))


def sampled(variant, boards=12, steps=130, **options):
    """States from all stages of random games, finished ones too."""
    envs = make_vec(boards, opponent=None, variant=variant, **options)
    rng, (_, info), states = np.random.default_rng(0), envs.reset(seed=0), []
    for _ in range(steps):
        *_, info = envs.step(any_legal(rng, info["action_mask"]))
        states.append(envs.states())
    return np.concatenate(states)


@pytest.mark.parametrize(
    ("variant", "options"),
    [
        *(pytest.param(*game.values, {}, marks=game.marks) for game in cases_of(*VARIANTS)),
        ("american", {"rules": Rules(forced_capture=False, repetitions=2, quiet_plies=9)}),
        ("american", {"dtype": np.uint8}),
    ],
)
def test_it_agrees_with_the_environment_step_for_step(variant, options):
    sim = Simulator(variant=variant, **options)
    envs = make_vec(48, opponent=None, variant=variant, autoreset_mode="disabled", **options)
    rng, (obs, info), signs, repeated = np.random.default_rng(0), envs.reset(seed=0), set(), 0
    for _ in range(220):
        before, actions = envs.states(), any_legal(rng, info["action_mask"])
        assert_same(sim.observe(before), (obs, info["action_mask"]))
        after, reward, sign = sim.step(before, actions)
        assert_same(before, envs.states())

        obs, their_reward, over, _, info = envs.step(actions)
        assert_same(sim.observe(envs.states()), (obs, info["action_mask"]))
        fresh = obs[:, 6, 0, 0] == 0  # only the environment can see a repetition
        assert_same(after[fresh], envs.states()[fresh])
        their_sign = np.where(info["player"] == info["actor"], 1, -1) * ~over
        assert (reward == their_reward).all()
        assert (sign == their_sign)[fresh].all()
        signs, repeated = signs | set(sign.tolist()), repeated + (~fresh).sum()
        obs, info = envs.reset(options={"reset_mask": over})
    assert signs == {-1, 0, 1}
    assert repeated or variant != "american"


@every_variant
def test_afterstates_are_the_board_s_moves_played_hop_by_hop(variant):
    sim, states = Simulator(variant=variant), sampled(variant)[::7]
    after = sim.afterstates(states)
    assert (np.diff(after.parent) >= 0).all()
    assert (after.actions[:, -1] >= 0).any()
    for row, state in enumerate(states):
        board = sim.board(state)
        moves = [] if board.outcome() else sorted(map(board.actions, board.legal_moves))
        assert [hops[hops >= 0].tolist() for hops in after.actions[after.parent == row]] == moves

    played = states[after.parent]
    reward, sign = np.zeros_like(after.reward), np.ones_like(after.sign)
    for actions in after.actions.T:
        going = actions >= 0
        assert ((sign == 1) == going).all()
        played[going], reward[going], sign[going] = sim.step(played[going], actions[going])
    assert_same((played, reward, sign), (after.states, after.reward, after.sign))


def test_afterstates_outgrow_the_first_guess_of_their_number_and_length():
    sim = Simulator()
    boards = [Board("B:W6,7,8,14,15,16,22,23,24:BK1"), Board("B:W32:BK5,K6,K7,K13,K14,K15,K22")]
    for board in boards:
        after = sim.afterstates(sim.states([board] * 9))
        assert len(after.parent) == 9 * len(board.legal_moves)
        assert after.actions.shape[1] == max(len(move.path) - 1 for move in board.legal_moves)
    assert len(boards[1].legal_moves) > 12
    assert max(len(move.captures) for move in boards[0].legal_moves) > 4


@every_variant
def test_a_state_comes_back_from_its_board(variant):
    sim, states = Simulator(variant=variant), sampled(variant)
    assert states.dtype == np.uint32
    assert states[0].nbytes <= (32 if VARIANTS[variant].size <= 8 else 48)
    boards = [sim.board(state) for state in states]
    assert_same(sim.states(boards), states)
    assert_same(np.stack([board.observation() for board in boards]), sim.observe(states)[0])

    jumping = [board for board in boards if board.jumping][:4]
    envs = make_vec(len(jumping), variant=variant)
    obs, _ = envs.reset(options={"fen": jumping})
    assert_same(envs.set_state(envs.get_state())[0], obs)


def test_the_layout_of_a_state_is_a_stored_format():
    board = Board(DOUBLE_JUMP)
    board.step(board.actions("9x18x27")[0])
    states = Simulator().states([Board(), board, "W:WK32:BK1,4:H7:F30"])
    assert states.tolist() == [
        [0xFFF, 0xFFF00000, 0, 0, 0, 0, 0],
        [1 | 1 << 17, 1 << 22 | 1 << 31, 0, 1 << 17, 0, 0, 0],
        [1, 1 << 31 | 1 << 28, 1 | 1 << 31, 0, 1, 7, 0],
    ]
    small = Simulator(variant="american-6x6").states([Board(variant="american-6x6")])
    assert small.tolist() == [[0x7E0, 0x07E00000, 0, 0, 2, 0, 0]]


def test_a_state_holds_its_repetitions_but_a_step_sees_no_new_one():
    sim, board = Simulator(), Board(KINGS)
    for move in (THERE_AND_BACK * 2)[:7]:
        board.push(move)
    states = sim.states([board])
    assert sim.observe(states)[0][0, 6, 0, 0] == 0.5
    assert sim.step(states, board.actions("28-32"))[2] == [-1]
    board.push("28-32")
    assert sim.board(sim.states([board])[0]).outcome().termination == Termination.REPETITION


def test_a_finished_game_stays_as_it_is():
    sim = Simulator(rules=Rules(quiet_plies=1))
    states = sim.states(["B:W14:B9", KINGS])
    states, reward, sign = sim.step(states, sim.observe(states)[1].argmax(1))
    assert (reward.tolist(), sign.tolist()) == ([1, 0], [0, 0])
    zeros = np.zeros(2, np.float32)
    assert_same(sim.step(states, [0, 127]), (states, zeros, zeros))
    assert sim.observe(states)[1].all()
    assert not len(sim.afterstates(states).parent)


def test_any_batch_size_and_any_way_of_holding_the_numbers():
    sim, states = Simulator(), sampled("american", 2, 30)
    none = sim.states([])
    assert sim.observe(none)[0].shape == (0, 7, 8, 8)
    assert sim.step(none, [])[0].shape == sim.afterstates(none).states.shape == (0, 7)
    locked = np.asfortranarray(states)
    locked.flags.writeable = False
    for held in (states.tolist(), states.view(np.int32), states.astype(">u4"), locked):
        assert_same(sim.observe(held), sim.observe(states))
    many = states.repeat(60, axis=0)  # enough to be written past the caches
    assert_same(sim.observe(many)[0], sim.observe(states)[0].repeat(60, axis=0))


def test_a_single_environment_gives_its_state_and_a_simulator_can_be_copied():
    env, sim = make(opponent="greedy", color="white"), Simulator(rules=Rules(quiet_plies=5))
    obs, _ = env.reset(seed=0)
    for twin in (copy.deepcopy(sim), pickle.loads(pickle.dumps(sim))):
        assert twin.rules == sim.rules
        assert_same(twin.observe(env.unwrapped.states())[0][0], obs)


def test_errors_name_the_row_and_the_cause():
    sim = Simulator()
    states = sim.states([Board()] * 2)
    with pytest.raises(IllegalMoveError, match=r"row 1: action 0 is illegal.* 8 \(9 to 13\)"):
        sim.step(states, [8, 0])
    for actions in ([8, 128], np.array([8, -1]), [8], [8.0, 8.0]):
        with pytest.raises(InvalidMoveError, match="actions must be"):
            sim.step(states, actions)
    for wrong in (states[0], states[:, :6], states.astype(float), None):
        with pytest.raises(ValueError, match=r"shape \(N, 7\)"):
            sim.observe(wrong)
    for wrong in (states * [[1], [0]], states + np.array([[0], [2**32]])):
        for call in (sim.observe, sim.afterstates, lambda rows: sim.step(rows, [8, 8])):
            with pytest.raises(ValueError, match="row 1 of the states is no position"):
                call(wrong)
    with pytest.raises(ValueError, match="one state"):
        sim.board(states)
    with pytest.raises(ValueError, match="a list of Boards"):
        sim.states(Board())
    with pytest.raises(ValueError, match="variant='russian'"):
        sim.states([Board(variant="russian")])
    with pytest.raises(ValueError, match="no position of american:"):
        sim.observe(sampled("american-6x6", 1, 1))


@every_variant
def test_a_damaged_state_is_refused_or_can_be_played(variant):
    sim, rng, refused = Simulator(variant=variant), np.random.default_rng(0), 0
    for state in sampled(variant):
        state[rng.integers(len(state))] ^= 1 << rng.choice([rng.integers(3), rng.integers(32)])
        try:
            obs, mask = sim.observe(state[None])
        except ValueError:
            refused += 1
            continue
        assert obs.max() <= 1
        sim.observe(sim.afterstates(state[None]).states)
        sim.observe(sim.step(state[None], mask.argmax(1))[0])
    assert refused > 100
