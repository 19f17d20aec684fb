import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkers_env import Board, Color, FenError, InvalidMoveError, Piece
from checkers_env.notation import read_path, read_position, write_fen
from checkers_env.variants import VARIANTS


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
        "B:Wf4,Kd6:Bg1,\u04351,\u04411",
        "B:W14,K23:B1,2,3:H0:F1",
        '[FEN "b:w14,k23:b1-3: f41 : h3."]',
    ],
)
def test_spellings_of_one_position(fen):
    assert Board(fen).fen() == "B:W14,K23:B1,2,3"


def test_the_first_counter_is_the_quiet_plies():
    assert read_position("B:W18,K27:B6,K10:H3:F41").quiet == 3
    assert read_position("B:W18,K27:B6,K10:F41").quiet == 0


def test_letters_with_the_colours_swapped_get_a_warning():
    with pytest.warns(UserWarning, match="colours were swapped.*exchange its B and W"):
        assert Board("W:Wa3,c3:Bf6,h6").fen() == "W:W11,12:B21,22"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fen", ["B:Ba3,c3:Wf6,h6", "W:W11,12:B21,22", "W:WKa3:BKf6"])
def test_other_fens_get_none(fen):
    read_position(fen)


def test_one_empty_side_is_fine():
    assert read_position("W:WK1-2:B").pieces == dict.fromkeys([1, 2], Piece(Color.WHITE, True))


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
        ("W:Wa1,c1,b2:Bb8,d8,a7", "crowning row.*colours were swapped"),
        ("B:W14:B1:H10000", "quiet plies must be .* 0 to 9,999"),
        ("B:W14:B1:Hx", "must begin with its colour"),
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
        read_position(fen)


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
    assert read_position(write_fen(turn, pieces)) == (turn, pieces, 0)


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


def test_each_variant_has_its_own_squares():
    assert read_path("a1-h8", VARIANTS["russian"]) == (29, 4)
    assert read_path("c3:e5", VARIANTS["brazilian"]) == read_path("22x15") == (22, 15)
    assert read_path("a1-f6", VARIANTS["american-6x6"]) == (3, 16)
    assert read_path("46-5", VARIANTS["international"]) == (46, 5)
    for variant, text in ("american-6x6", "g1-f2"), ("international", "c3-d4"):
        with pytest.raises(InvalidMoveError, match="not among the squares"):
            read_path(text, VARIANTS[variant])
    with pytest.raises(FenError, match="crowning row"):
        read_position("W:W31:B46", VARIANTS["international"])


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
        squares = [*read_position(f"B:B1:W{text}").pieces]
    except FenError:
        squares = []
    try:
        squares += read_path(text)
    except InvalidMoveError:
        squares += []
    assert all(1 <= square <= 32 for square in squares)
