"""The games of draughts that can be played, each with its sizes and geometry."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from checkers_env.support.checks import brief, one_of
from checkers_env.terms import (
    Color,
    Move,
    Outcome,
    Piece,
    Rules,
    RulesLike,
    Termination,
    given_rules,
)

__all__ = ["VARIANTS", "Variant", "variant_of"]


class Endings(NamedTuple):
    """How many plies an ending may last once both sides have a king; 0 for no limit.

    The last three count afresh after a capture or a crowning.
    """

    two_v_king: int = 0  # one or two pieces against a lone king
    three_v_king: int = 0
    kings_v_king: int = 0  # three or more kings against one
    up_to_five: int = 0  # pieces on the board
    up_to_seven: int = 0


class _WhiteFirstOutcome(Outcome):
    __slots__ = ()

    def result(self) -> str:
        return {Color.WHITE: "1-0", Color.BLACK: "0-1", None: "1/2-1/2"}[self.winner]


class _TwoPointOutcome(Outcome):
    __slots__ = ()

    def result(self) -> str:
        return {Color.WHITE: "2-0", Color.BLACK: "0-2", None: "1-1"}[self.winner]


class _LetteredMove(Move):
    """Equal to the plain `Move`, but printed with letters."""

    __slots__ = ()
    _written_as = "brazilian"

    def __str__(self) -> str:
        variant = VARIANTS[self._written_as]
        sign = variant.capture_sign if self.captures else "-"
        return sign.join(map(variant.square_name, self.path))

    def __repr__(self) -> str:
        return repr(Move(self.path, self.captures))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Move):
            return NotImplemented
        return self.path == other.path and self.captures == other.captures

    __hash__ = Move.__hash__


class _RussianMove(_LetteredMove):
    __slots__ = ()
    _written_as = "russian"


@dataclass(frozen=True, eq=False, repr=False)
class Variant:
    """One game. Squares are numbered from 1, row by row from the top, where Black starts.

    Attributes:
        size: The side of the board.
        men: How many each player starts with.
        first: Who moves first.
        rules: The official `Rules`.
        game_type: Its number in PDN, if it has one.
        flying: Kings move any distance, men also capture backwards, and captured pieces stay on
            the board until the move ends.
        most_captures: A capture must take as many pieces as possible.
        crowns_in_passing: A man that touches the far row in mid-capture goes on as a king.
        endings: The limits on endings, which `Rules(quiet_plies=None)` lifts too.
        letters: Squares are written like `c3`, with `a1` at White's left hand.
        capture_sign: What stands between the squares of a capture.
    """

    name: str
    size: int
    men: int
    first: Color
    rules: Rules
    game_type: int | None = None
    flying: bool = False
    most_captures: bool = False
    crowns_in_passing: bool = False
    endings: Endings = Endings()  # noqa: RUF009
    letters: bool = False
    capture_sign: str = "x"
    _move: type[Move] = Move
    _outcome: type[Outcome] = Outcome

    @cached_property
    def squares(self) -> int:
        return self.size * self.size // 2

    @cached_property
    def actions(self) -> int:
        return 4 * self.squares * (self.size - 1 if self.flying else 1)

    @cached_property
    def observation_shape(self) -> tuple[int, int, int]:
        return 8 if self.flying else 7, self.size, self.size

    @property
    def results(self) -> dict[Color | None, str]:
        """How a result is written, by winner."""
        winners = self.first, self.first.other, None
        return {each: self.outcome(each, Termination.NO_MOVES).result() for each in winners}

    def rules_from(self, rules: RulesLike) -> Rules:
        """The rules to play by: those in a `Rules` or a dict, and for the rest this game's own."""
        if rules is None or rules is self.rules:
            return self.rules
        if not isinstance(rules, Rules | Mapping):
            raise ValueError(
                f"rules must be a checkers_env.Rules, a dict of its fields or None, "
                f"not {brief(rules)}"
            )
        official = vars(self.rules)
        given = given_rules(vars(rules) if isinstance(rules, Rules) else rules)
        if isinstance(rules, Rules) and len(given) == len(official):
            return rules
        for name in given:
            one_of("a key of rules", name, official)
        return replace(self.rules, **given)

    def square_name(self, square: int) -> str:
        row, column = self.row_and_column(square)
        return f"{'abcdefgh'[column]}{self.size - row}" if self.letters else str(square)

    def row_and_column(self, square: int) -> tuple[int, int]:
        """Where a square lies in the diagram, whose row 0 begins with a light square."""
        row, place = divmod(square - 1, self.size // 2)
        return row, 2 * place + (row + 1) % 2

    def distance(self, start: int, end: int) -> int:
        """How many rows apart two squares are, which along a diagonal is how many steps."""
        return abs(self.row_and_column(start)[0] - self.row_and_column(end)[0])

    def square_at(self, row: int, column: int) -> int | None:
        """The square there, or `None` for a light one or one off the board."""
        dark = 0 <= row < self.size and 0 <= column < self.size and (row + column) % 2
        return (row * self.size + column) // 2 + 1 if dark else None

    def in_frame(self, square: int, color: int) -> int:
        """A square as `color` sees it, and equally the way back."""
        return self.squares + 1 - square if color else square

    def crowning_row(self, color: int) -> range:
        """The squares on which a man of `color` is crowned."""
        first = 1 if color else self.squares - self.size // 2 + 1
        return range(first, first + self.size // 2)

    def starting_pieces(self) -> dict[int, Piece]:
        men = {self.in_frame(n + 1, color): color for color in Color for n in range(self.men)}
        return {square: Piece(men[square], king=False) for square in sorted(men)}

    def move(self, path: tuple[int, ...], captures: tuple[int, ...] = ()) -> Move:
        """A `Move` that prints as this game writes it."""
        return self._move(path, captures)

    def outcome(self, winner: Color | None, termination: Termination) -> Outcome:
        """An `Outcome` whose `result()` is written as this game writes it."""
        return self._outcome(winner, termination)

    def __reduce__(self) -> tuple[Any, ...]:
        return variant_of, (self.name,)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Variant {self.name}>"


AMERICAN = Variant(
    "american", size=8, men=12, first=Color.BLACK, rules=Rules(quiet_plies=80), game_type=21
)
AMERICAN_6X6 = replace(AMERICAN, name="american-6x6", size=6, men=6, game_type=None)
RUSSIAN = Variant(
    "russian",
    size=8,
    men=12,
    first=Color.WHITE,
    rules=Rules(quiet_plies=30),
    game_type=25,
    flying=True,
    crowns_in_passing=True,
    endings=Endings(two_v_king=10, kings_v_king=30, up_to_five=60, up_to_seven=120),
    letters=True,
    capture_sign=":",
    _move=_RussianMove,
    _outcome=_WhiteFirstOutcome,
)
BRAZILIAN = replace(
    RUSSIAN,
    name="brazilian",
    game_type=26,
    most_captures=True,
    crowns_in_passing=False,
    capture_sign="x",
    _move=_LetteredMove,
)
INTERNATIONAL = Variant(
    "international",
    size=10,
    men=20,
    first=Color.WHITE,
    rules=Rules(quiet_plies=50),
    game_type=20,
    flying=True,
    most_captures=True,
    endings=Endings(two_v_king=10, three_v_king=32),
    _outcome=_TwoPointOutcome,
)

VARIANTS = {each.name: each for each in (AMERICAN, AMERICAN_6X6, RUSSIAN, BRAZILIAN, INTERNATIONAL)}


def variant_of(variant: Variant | str) -> Variant:
    """The variant of this name. A variant stands for itself."""
    if isinstance(variant, Variant) and VARIANTS.get(variant.name) is variant:
        return variant
    return VARIANTS[str(one_of("variant", variant, VARIANTS))]
