"""What reading raises and warns about."""


class PdnError(ValueError):
    """A game or a file cannot be read.

    Attributes:
        cause: What is wrong.
        line: Where, counted from 1; `None` if it is the whole file.
        game: The game's place in the file, counted from 1; `None` if it is in no game.
        file: The file's name.
    """

    def __init__(
        self, cause: str, line: int | None = None, game: int | None = None, file: str = ""
    ) -> None:
        super().__init__(cause, line, game, file)
        self.cause, self.line, self.game, self.file = cause, line, game, file

    def __str__(self) -> str:
        place = [self.file, self.game and f"game {self.game}", self.line and f"line {self.line}"]
        return f"{', '.join(part for part in place if part)}: {self.cause}"


class PdnWarning(UserWarning):
    """A game was skipped, or some text was not read as moves."""
