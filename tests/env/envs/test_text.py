import pickle
import random
import re
from contextlib import closing

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from checkers_env import Board, Color, InvalidMoveError, MoveError, Rules, Termination, pdn
from checkers_env.prompts import write_prompt
from checkers_env.replies import read_reply
from checkers_env.variants import VARIANTS


def make(**options):
    return gymnasium.make("checkers_env:CheckersText-v0", **options)


def listed(prompt):
    return re.findall(r"Legal moves: (.*)\.", prompt)[0].split(", ")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("render_mode", [None, "ansi"])
def test_gymnasium_accepts_it(render_mode):
    env = make(opponent="greedy", render_mode=render_mode)
    assert isinstance(env.observation_space, gymnasium.spaces.Text)
    assert isinstance(env.action_space, gymnasium.spaces.Text)
    check_env(env.unwrapped)


def test_the_prompt_shows_the_position():
    board = Board("B:W14,23,K26:B1,K3,9")
    board.push("9x27")
    prompt = write_prompt(board)
    assert prompt.startswith("You are playing White")
    assert "If you can capture, you must." in prompt
    assert "\n     1:b     2:.     3:B     4:.\n 5:.     6:.     7:.     8:.\n" in prompt
    assert "White's men: none. Kings: 26.\nBlack's men: 1, 27. Kings: 3." in prompt
    assert "Recent moves: Black 9x18x27.\nWhite to move." in prompt
    assert listed(prompt) == ["26-22", "26-23", "26-30", "26-31"]
    assert "Capturing is optional." in write_prompt(Board(rules=Rules(forced_capture=False)))


def test_a_compact_prompt_has_the_position_without_the_rules_and_the_diagram():
    prompt, _ = make(compact=True, color="black").reset(seed=0)
    assert prompt == write_prompt(Board(), compact=True)
    assert len(prompt) < len(write_prompt(Board())) / 3
    assert listed(prompt) == listed(write_prompt(Board()))
    assert "Black's men: 1, 2, 3" in prompt
    assert "'Move:'" in prompt
    casual = write_prompt(Board(rules=Rules(forced_capture=False)), compact=True, legal_moves=False)
    assert "Capturing is optional." in casual
    assert "Write a step as" in casual


@pytest.mark.parametrize(
    "variant", ["american", *(pytest.param(v, marks=pytest.mark.slow) for v in list(VARIANTS)[1:])]
)
@pytest.mark.parametrize("color", ["black", "white"])
def test_a_model_that_reads_the_prompt_finishes_its_game(variant, color):
    env, dice = make(variant=variant, color=color), random.Random(0)
    prompt, _ = env.reset(seed=1)
    played, over = [], False
    while not over:
        assert env.observation_space.contains(prompt)
        played.append(dice.choice(listed(prompt)))
        prompt, reward, over, truncated, info = env.step(f"Hmm.\nMove: {played[-1]}")
        assert (truncated, info["refusal"]) == (False, "")
        assert f"{color.title()} {played[-1]}" in prompt
    board, side = env.unwrapped.board, Color[color.upper()]
    assert prompt.endswith("The game is over.")
    assert info["termination"] == board.outcome().termination
    assert reward == {side: 1, None: 0, side.other: -1}[board.outcome().winner]
    game = pdn.Game.from_board(board)
    assert "FEN" not in game.tags
    assert list(map(str, game.moves[side != board.variant.first :: 2])) == played


def test_a_seed_gives_the_game_that_it_gives_in_the_array_environment():
    text, arrays = make(opening="three-move"), gymnasium.make("Checkers-v0", opening="three-move")
    prompt, _ = text.reset(seed=5)
    arrays.reset(seed=5)
    for _ in range(8):
        for hop in arrays.unwrapped.board.actions(listed(prompt)[0]):
            arrays.step(hop)
        prompt, *_ = text.step(listed(prompt)[0])
        assert text.unwrapped.board.fen() == arrays.unwrapped.board.fen()


def test_bad_replies_are_explained_and_then_forfeit():
    env = make(color="black", retries=2)
    env.reset(seed=0)
    prompt, reward, over, _, info = env.step("11-18")
    assert (reward, over, info["refusal"]) == (0, False, "illegal")
    assert "refused: 11-18 is illegal: the man there can play 11-15 or 11-16." in prompt
    prompt, _, over, _, info = env.step("11-15 or 9-13 \u265f")
    assert (over, info["refusal"], env.unwrapped.board.move_stack) == (False, "unreadable", [])
    assert "it names both 11-15 and 9-13" in prompt
    assert "refused" not in env.step("11-15")[0]
    assert [env.step("")[2] for _ in range(2)] == [False, False]  # each move has its own retries
    prompt, reward, over, _, info = env.step("")
    assert (reward, over) == (-1, True)
    assert (info["winner"], info["termination"]) == (Color.WHITE, Termination.FORFEIT)
    assert env.observation_space.contains(prompt)
    with pytest.raises(ResetNeeded):
        env.step("9-13")


@pytest.mark.parametrize(
    ("board", "reply", "reason"),
    [
        (Board(), "11-18", "that piece cannot go there"),
        (Board(), "22-18", "Black has no piece on 22"),
        (Board(), "1-5", "the piece on 1 cannot move"),
        (Board("B:W14,23:B1,9"), "1-5", "you must capture"),
        (Board("B:W14,23:B1,9"), "9x18", "you must finish the capture"),
        (Board("B:W14,15,22,23:B10"), "10x26", "write every square"),
        (
            Board("W:Wc3,h2:Bd4,f6,g3", variant="brazilian"),
            "h2xf4",
            "h2xf4 is illegal: by the majority rule",
        ),
        (Board("W:Wc3:Bd4,f6,b8", variant="russian"), "c3:e5", "you must finish the capture"),
    ],
)
def test_without_the_list_no_refusal_gives_a_move_away(board, reply, reason):
    with pytest.raises(MoveError) as caught:
        read_reply(reply, board)
    prompt = write_prompt(board, legal_moves=False, error=caught.value)
    assert reason in prompt
    assert not [move for move in board.legal_moves if str(move) in prompt]


def test_self_play_rewards_the_side_that_replied():
    env = make(opponent=None)
    env.reset(options={"fen": "B:W18,32:B10"})
    prompt, *_ = env.step("10-14")
    assert prompt.startswith("You are playing White")
    _, reward, over, _, info = env.step("18x9")
    assert (reward, over, info["actor"], info["winner"]) == (1, True, Color.WHITE, Color.WHITE)


def test_it_pickles_and_vectorises():
    env = make(color="black")
    env.reset(seed=0)
    assert pickle.loads(pickle.dumps(env)).step("11-15") == env.step("11-15")
    envs = gymnasium.make_vec("checkers_env:CheckersText-v0", 2, color="black", retries=0)
    envs.reset(seed=0)
    assert envs.step(("11-15", "pass"))[1].tolist() == [0, -1]


def test_opponents_are_weighed_and_named_in_the_info():
    env = make(opponent=["random", "greedy"], opponent_weights=[0, 1])
    assert env.reset(seed=0)[1]["opponent"] == 1
    env.unwrapped.set_opponent(["random", "greedy"], weights=[1, 0])
    assert env.reset()[1]["opponent"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"copy": False}, {"context": "spawn"}], ids=str)
def test_processes_give_the_same_prompts(options):
    name = "checkers_env:CheckersText-v0"
    plain = gymnasium.make_vec(name, 2, vectorization_mode="sync", color="black")
    expected = [plain.reset(seed=0)[0], plain.step(("11-15", "pass"))[0]]
    envs = gymnasium.make_vec(name, 2, "async", vector_kwargs=options, color="black")
    with closing(envs):
        first, _ = envs.reset(seed=0)
        assert tuple(first) == expected[0]
        assert tuple(envs.step(("11-15", "pass"))[0]) == expected[1]
    assert first == expected[0] or options == {"copy": False}


def test_its_spec_survives_json():
    env = make(variant=VARIANTS["russian"], rules=Rules(repetitions=5), legal_moves=False)
    twin = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert twin.reset(seed=0) == env.reset(seed=0)


def test_bad_use_is_named():
    with pytest.raises(ValueError, match="retries must be"):
        make(retries=-1)
    with pytest.raises(ValueError, match="no on_illegal="):
        make(on_illegal="raise")
    env = make().unwrapped
    with pytest.raises(ResetNeeded):
        env.step("11-15")
    env.reset()
    with pytest.raises(InvalidMoveError, match="an action is a reply"):
        env.step(8)
