"""What reading raises and warns about, and the limits past which a game is refused."""

MAX_GAME_LENGTH = 1_000_000  # characters; the writer keeps to the sizes too
MAX_PLIES = 20_000  # in the main line and its variations together
MAX_NESTING = 64  # variations within variations
MAX_READINGS = 64  # of a line's ambiguous captures that are still open at one time
MAX_FAULTS = 1000  # mistyped moves and stray brackets, which a variation may have
MAX_WARNINGS = 100
MAX_HELD_GAMES = 100  # read ahead of one whose variant is in doubt
MAX_TAG_LENGTH = 10_000  # characters, as written


class _Located(Exception):
    def __init__(
        self, cause: str, line: int | None = None, game: int | None = None, file: str = ""
    ) -> None:
        super().__init__(cause, line, game, file)
        self.cause = cause
        self.line = line
        self.game = game
        self.file = file

    def __str__(self) -> str:
        place = [self.file, self.game and f"game {self.game}", self.line and f"line {self.line}"]
        return f"{', '.join(part for part in place if part)}: {self.cause}"


class PdnError(_Located, ValueError):
    """A game or a file cannot be read.

    Attributes:
        cause: What is wrong.
        line: Where, counted from 1; `None` if it is the whole file.
        game: The game's place in the file, counted from 1; `None` if it is in no game.
        file: The file's name.
    """


class PdnWarning(_Located, UserWarning):
    """A game was skipped, or something in the file may have been misread.

    Attributes:
        cause, line, game, file: As in `PdnError`.
        skipped: Whether it stands for a `PdnError` that `errors="skip"` let pass.
    """

    skipped = False

    def __str__(self) -> str:
        return "skipped " * self.skipped + super().__str__()
