"""Replies as language models write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkers_env import AmbiguousMoveError, Board, IllegalMoveError, InvalidMoveError, MoveError
from checkers_env.replies import MAX_REPLY_LENGTH, read_reply

BARE = [
    *("11-15", " 11 - 15.\n", "11\u201315", "11 15", "11, 15", "11 to 15", "11 \u2192 15"),
    *("**11-15**", "_11-15_", "`11-15`", '"11-15"', "\u201c11-15\u201d", "1. 11-15", "1.11-15"),
    *("(11-15)", "[11, 15]", "11->15", "11\\-15", "c3-d4", "C3D4", "```\n11-15\n```", "11-15!"),
    *("\uff11\uff11\uff0d\uff11\uff15", "\u0661\u0661-\u0661\u0665", "11-15<|im_end|>"),
    "<think>Move: 9-13. No, \\boxed{10-14}.</think>\n\n11-15",
    "Move: 9-13? Perhaps 10-14.</think>11-15",
    "<|channel|>analysis<|message|>Move: 9-13<|end|><|start|>assistant<|channel|>final"
    "<|message|>11-15<|return|>",
]
ANSWERS = [
    "Final answer: 11-15\nThe other candidate was actually **9-13**.",
    "Move: 9-13\nHmm, that gives up the centre.\nMove: 11-15",
    "analysisThe options are 9-13 and 10-14.assistantfinalMove: 11-15",
    "I weighed 9-13.\nMove: <|begin_of_box|>11-15<|end_of_box|>",
    "Analysis: 9-13 is slow. Move: 11-15.",
    "Legal moves: 9-13, 9-14, 10-14, 11-15.\r\nMove: 11-15\r\n",
    "9-13 and 10-14 are quiet.\n\n**Move:** 11-15",
    "9-13 and 10-14 are quiet.\n\n**Move**:\n\n```\n11-15\n```",
    "9-13 and 10-14 are quiet.\n\n### Final Answer\n**1. 11-15**",
    "9-13 is slow, so here is my final move: 11-15",
    "9-13\u592a\u6162\u3002Move\uff1a11-15\u3002",
    "Move: 11-15\n\nNext I will play 8-11, and 22-18 allows 15x22.",
    "Move: 11-15\nWhite's move: 22-18\nSecond-best move: 9-13\nWhy this move: the centre",
    "Move: 1115\nSorry. Move: 11-15",
    r"9-13 is possible, and so is 10-14. $\boxed{11-15}$",
    r"9-13 or 10-14? \[ \boxed{11\text{-}15} \]",
    r"Both 9-13 and 10-14 are fine. \boxed{\text{11--15}}",
    r"\boxed{11 \to 15}, to meet 22-18 with 15x22",
    r"Not 9-13. Final Answer: The final answer is $\boxed{11-15}$. I hope it is correct.",
    "9-13 is an idea. <answer>11-15</answer>",
    "9-13 is an idea. <answer>11-15",  # as a stop sequence leaves it
    "<answer>9-13</answer> No. <answer>\nMove: 11-15\n</answer>",
    "<answer>Move: 11-15</answer>",
    "<move>\n11 15\n</move> and then 22-18 15x22",
    "<answer>11-15</answer><reasoning>Move: 9-13</reasoning>",
    '{"move": "11-15"}',
    '```json\n{"reasoning": "9-13 or 10-14 may do.\\nI like 12-16.", "move": "11-15"}\n```',
    '{"move": "11-15", "reasoning": "Not this. Move: 9-13"}',
    '{"best_move": "11-15", "alternatives": ["9-13", "10-14"], "opponent_move": "22-18"}',
    '{"move": "11-15", "others": [{"move": "9-13"}], "reply": {"move": "22-18"}}',
    "{'move': [11, 15], 'why': 'then 8-11'}",
    '{"from": 11, "to": 15}',
]
MENTIONS = [
    "[THINK]I'll play 9-13. Hmm.[/THINK]The centre, 11-15, it is.",
    "\u6211\u9009\u62e911-15\u3002",
    "\u041c\u043e\u0439 \u0445\u043e\u0434: 11-15, \u0445\u043e\u0440\u043e\u0448\u043e",
    "I move my man from square 11 to square 15.",
    "From **11** to **15**",
    "On this 8x8 board I play 11-15. Yes, 11-15.",
    "Move: 11-15 (it takes the centre)",
    "<answer>I play 11-15.</answer>",
]


@pytest.mark.parametrize("reply", BARE + ANSWERS)
def test_an_explicit_answer_or_a_bare_move_is_read(reply):
    assert str(read_reply(reply, Board())) == "11-15"
    assert str(read_reply(reply, Board(), explicit=True)) == "11-15"


@pytest.mark.parametrize("reply", MENTIONS)
def test_the_only_move_that_is_named_is_read_unless_an_answer_is_required(reply):
    assert str(read_reply(reply, Board())) == "11-15"
    with pytest.raises(InvalidMoveError, match="no answer that is a move and nothing else"):
        read_reply(reply, Board(), explicit=True)


@pytest.mark.parametrize(
    "reply",
    [
        *("11-15 or 9-13", "11-15, 9-13", "11-15\n9-13", "11-15/9-13", "1. 11-15 22-18"),
        "11-15 or 11-18",  # that only one is legal settles nothing
        "I considered 9-13 and 10-14. I'll go with **11-15**.",
        "Move: 9-13? No, that loses a man. I'll play 11-15.",
        "Move: 9-13?\nNo: 11-15.",
        "Move: 9-13\nNo, that is slow.\nMove: 11-15, for the centre",
        "Move: 11-15, 9-13",
        "Move: 11-15. Wait, 9-13 is stronger.",
        r"\boxed{11-15, 9-13}",
        '{"move": ["11-15", "9-13"]}',
        '[{"move": "11-15"}, {"move": "9-13"}]',
        "Legal moves: 9-13, 9-14, 10-14, 10-15, 11-15, 11-16, 12-16.",
    ],
)
def test_no_guess_is_made_among_several(reply):
    with pytest.raises(AmbiguousMoveError, match=r"names both .* give one final move"):
        read_reply(reply, Board())


@pytest.mark.parametrize(
    "reply",
    [
        *("", "I resign.", "e4", "11", "1115", "111-15", "11-150", "1/2-1/2", "1-0", "Move: 11-"),
        "My first thought was 9-13.\nMove: 1115",
        "Move: 9-13\nOn second thoughts:\nMove:",
        r"Move: 9-13 \boxed{none}",
        '9-13 tempts me. {"move": null}',
        "<think>11-15 looks good, but",
        "[THINK]Move: 11-15",
        "analysisMove: 11-15",
        "<|channel|>analysis<|message|>Move: 11-15",
        "<think>Move: 11-15</think>",
    ],
)
def test_a_reply_with_no_move(reply):
    with pytest.raises(InvalidMoveError, match="no move was found"):
        read_reply(reply, Board())


def test_an_illegal_answer_is_not_replaced_by_a_legal_mention():
    with pytest.raises(IllegalMoveError, match="11-18 is illegal"):
        read_reply("11-15 is the usual start. Move: 11-18", Board())


@pytest.mark.parametrize(
    "reply",
    [
        *("9x18x27", "9x27", "9 x 18 x 27", "9-18-27", "9x18, 18x27", "Move: 9x18 then 18x27"),
        r"\boxed{9 \times 18 \times 27}",
        "9x27, which is 9x18x27 in full",
    ],
)
def test_ways_to_write_a_capture(reply):
    assert str(read_reply(reply, Board("B:W14,23:B1,9"))) == "9x18x27"


def test_a_capture_must_be_whole_and_clear():
    with pytest.raises(IllegalMoveError, match="finish the capture"):
        read_reply("9x18", Board("B:W14,23:B1,9"))
    with pytest.raises(AmbiguousMoveError, match="10x17x26 or 10x19x26"):
        read_reply("10x26", Board("B:W14,15,22,23:B10"))


def test_other_variants_are_read_in_their_notation():
    russian = Board("W:Wc3:Bd4,f6,b8", variant="russian")
    assert str(read_reply("White plays **c3:e5:g7**", russian)) == "c3:e5:g7"
    assert str(read_reply("Move: 32-28", Board(variant="international"))) == "32-28"


def test_long_replies():
    accents = "a" + "\u0301" * 90_000 + "\u0316" * 90_000  # NFKC takes half a minute to sort them
    assert str(read_reply(accents + " 11-15", Board())) == "11-15"
    assert str(read_reply("9-13 22-18 " * 5000 + "\nMove: 11-15", Board())) == "11-15"
    with pytest.raises(InvalidMoveError, match="longer than 200,000"):
        read_reply("11-15" + " " * MAX_REPLY_LENGTH, Board())


PIECES = ["11", "15", "9", "-", "x", " ", "\n", "Move:", "\\boxed{", "}", "<think>", " or ", "**"]


@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=12).map("".join))
def test_any_text_gives_a_legal_move_or_a_plain_message(reply):
    try:
        move, message = read_reply(reply, Board()), ""
    except MoveError as error:
        move, message = None, str(error)
    assert move in Board().legal_moves or (message.isascii() and message.isprintable())
