import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkers_env import Board, Color, FenError, InvalidMoveError, Piece
from checkers_env.notation import read_fen, read_path, write_fen


@pytest.mark.parametrize(
    "fen",
    [
        "B:W14,K23:B1,2,3",
        "B:B3,2,1:WK23,14",
        " b : w 14, k23 : b1-3. ",
        '"B:W14,K23,:B01,02,03"',
        "\ufeffB:W14,K23:B1\u20133\r\n",
        '[FEN "B:W14,K23:B1,2,3"]',
        "B:Wf4,Kd6:Bg1,e1,c1",
    ],
)
def test_spellings_of_one_position(fen):
    assert Board(fen).fen() == "B:W14,K23:B1,2,3"


def test_one_empty_side_is_fine():
    assert read_fen("W:WK1-2:B") == (Color.WHITE, dict.fromkeys([1, 2], Piece(Color.WHITE, True)))


@pytest.mark.parametrize(
    ("fen", "cause"),
    [
        ("", "empty"),
        ("W:W:B", "no pieces"),
        ("?:W14:B1", "no side to move"),
        ("W14:B1", "no side to move"),
        ("B:W5:B5", "square 5 is listed twice"),
        ("B:W14:W15", "listed twice"),
        ("B:W33:B1", "off the board"),
        ("B:W0:B1", "off the board"),
        ("B:W4:B9", "crowning row"),
        ("B:W14:B29", "crowning row"),
        ("B:W14", "Black's list is missing"),
        ("B:W14:R1", "must begin with its colour"),
        ("B:W14 15:B1", "not a square"),
        ("B:W20-14:B1", "backwards"),
        ("B:W14:B" + "1," * 1000, "longer than"),
        (None, "a FEN is text"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_fens_name_the_cause(fen, cause):
    with pytest.raises(FenError, match=cause):
        read_fen(fen)


@given(
    st.sampled_from(Color),
    st.dictionaries(
        st.integers(1, 32), st.tuples(st.sampled_from(Color), st.booleans()), min_size=1
    ),
)
def test_fen_round_trip(turn, drawn):
    pieces = {
        square: Piece(color, king or not 5 <= square <= 28)
        for square, (color, king) in drawn.items()
    }
    assert read_fen(write_fen(turn, pieces)) == (turn, pieces)


@pytest.mark.parametrize(
    "text",
    [
        *("11-15", "11 15", " 11 - 15\n", "11x15", "11X15", "11:15", "11,15", "11, 15", "11--15"),
        *(
            "11\u201315",
            "11\u00d715",
            "\uff11\uff11-\uff11\uff15",
            "11 to 15",
            "11->15",
            "11\u219215",
        ),
        *("c3-d4", "C3 D4", "c3d4", "11-15!", "11-15."),
    ],
)
def test_spellings_of_one_move(text):
    assert read_path(text) == (11, 15)


def test_algebraic_corners_and_long_paths():
    assert read_path("a1-h8") == (4, 29)
    assert read_path("09x18 27") == (9, 18, 27)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((text, "write its squares") for text in ("", "11", "1115", "11-", "25-l8", "e4")),
        ("11-33", "off the board"),
        ("a2-b3", "light square"),
        ("1-" * 200, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_moves_name_the_cause(text, cause):
    with pytest.raises(InvalidMoveError, match=cause):
        read_path(text)


@given(st.text(st.sampled_from("BWK:,-x. 0123459ah") | st.characters(), max_size=20))
def test_any_text_gives_squares_on_the_board_or_our_own_error(text):
    try:
        squares = [*read_fen(f"B:B1:W{text}")[1]]
    except FenError:
        squares = []
    try:
        squares += read_path(text)
    except InvalidMoveError:
        squares += []
    assert all(1 <= square <= 32 for square in squares)
