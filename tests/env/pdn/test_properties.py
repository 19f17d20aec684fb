"""Any game survives a round trip, and any damage raises only our own error."""

import io
import re
import warnings
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkers_env import Board, Rules, pdn

pytestmark = pytest.mark.filterwarnings("ignore::checkers_env.pdn.PdnWarning")

SIGNS = [*'{}()[]"\\%*$!?/.-x \n', "1-0", "11-15", "1. ", '[Event "', '[FEN "', "\u00bd", "\u0663"]
STARTS = [Board().fen(), "W:WK5,14,15,22,23,30:B1,7,K10,K11", "B:W6,14,15,22,23:BK10,K26"]
RULES = [Rules(), Rules(forced_capture=False, repetitions=None)]


def texts(without):
    letters = st.characters(exclude_categories=["Cc", "Cs"], exclude_characters=without)
    signs = st.sampled_from([sign for sign in SIGNS if not set(sign) & set(without)])
    return st.lists(signs | letters, min_size=1, max_size=8).map("".join)


ANY_TEXT = st.lists(st.sampled_from(SIGNS) | st.characters(), max_size=8).map("".join)


@st.composite
def lines(draw, board, comments, depth=0):
    line, board = pdn.Variation(), board.copy()
    for count in range(1, draw(st.integers(1, 4 if depth else 30)) + 1):
        if not board.legal_moves:
            break
        if depth < 2 and draw(st.integers(0, 9)) == 9:
            line.variations[count] = [draw(lines(board, comments, depth + 1))]
        line.moves.append(board.push(draw(st.sampled_from(board.legal_moves))))
    marks = st.sampled_from(["!", "??", "(!)", "$7", "!? $14 $2"])
    line.marks = draw(st.dictionaries(st.integers(1, len(line.moves)), marks, max_size=2))
    line.comments = draw(st.dictionaries(st.integers(0, len(line.moves)), comments, max_size=3))
    return line


@st.composite
def games(draw, values=texts("\n"), comments=texts("{}")):  # noqa: B008
    start = Board(draw(st.sampled_from(STARTS)), rules=draw(st.sampled_from(RULES)))
    tags = draw(st.dictionaries(st.sampled_from(["Event", "Black", "My_tag2"]), values))
    tags = pdn.Game.from_start(start, tags=tags).tags
    return pdn.Game(tags=tags, **vars(draw(lines(start, comments))))


def written(collection):
    file = io.StringIO()
    pdn.write(collection, file)
    return file.getvalue()


@settings(max_examples=40)
@given(st.lists(games(), min_size=1, max_size=3))
def test_round_trip(collection):
    with warnings.catch_warnings(action="error"):
        assert list(pdn.parse(written(collection).encode())) == collection


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(games(ANY_TEXT, ANY_TEXT), max_size=2))
def test_no_text_breaks_out_of_its_place(collection):
    back = list(pdn.parse(written(collection).encode()))
    assert [(list(g.tags), g.moves, g.marks) for g in back] == [
        (list(g.tags), g.moves, g.marks) for g in collection
    ]
    assert list(pdn.parse(written(back))) == back


SAMPLE = """[Event "One"]
[Result "1-0"]
1. 11-15! {best} 22-18 (23-19 8-11 (9-14?) 22-17) $1 2. 15x22* 25x18(?) 1-0

[GameType "21"] [HouseRules "repetitions=2"] [FEN "B:W14,15,22,23:B10"]
1. 10x26 15-10 *
"""
DAMAGE = st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 5), ANY_TEXT | st.binary(max_size=3))


def findings(text):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return list(pdn.parse(text, errors="skip")), [str(each.message) for each in caught]


PLAIN = "1. 11-15 22-18 2. 15x22 25x18 3.\n8-11 29-25 4.4-8 25-22\n5. 12-16 24-20 1-1\n" * 2
EDITS = st.sampled_from([*SIGNS, *"0123456789:a", " 1-1 ", " 1. ", " 7. ", " 9-13 ", " - 4"])


@pytest.mark.slow
@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(PLAIN)), st.integers(0, 3), EDITS), max_size=3))
def test_scanning_plain_moves_in_bulk_changes_nothing(damage):
    text = PLAIN
    for at, cut, new in damage:
        text = text[:at] + new + text[at + cut :]
    in_bulk = findings(text)
    with mock.patch("checkers_env.pdn.syntax.PLAIN_PLAY", re.compile("(?!)")):
        assert findings(text) == in_bulk


@pytest.mark.slow
@settings(max_examples=300)
@given(st.lists(DAMAGE, min_size=1, max_size=3))
def test_mangled_text_raises_only_our_own_error(damage):
    content = bytearray(SAMPLE.encode())
    for at, cut, new in damage:
        content[at : at + cut] = new.encode(errors="replace") if isinstance(new, str) else new
    survivors = list(pdn.parse(bytes(content), errors="skip"))
    try:
        strictly = list(pdn.parse(bytes(content)))
    except pdn.PdnError:
        strictly = survivors
    assert strictly == survivors
    assert [game.moves for game in pdn.parse(written(survivors))] == [g.moves for g in survivors]
