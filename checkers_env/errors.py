"""What the package raises for bad positions and moves. All are `ValueError`s."""


class FenError(ValueError):
    """A FEN cannot be read, or a position cannot be written as one."""


class MoveError(ValueError):
    """A move or action cannot be played."""


class InvalidMoveError(MoveError):
    """The text or value is not a move or an action at all."""


class IllegalMoveError(MoveError):
    """The move or action is well formed, but the rules forbid it here."""


class AmbiguousMoveError(MoveError):
    """A short capture fits more than one legal move."""


class IllegalActionWarning(UserWarning):
    """An agent forfeited a game by an illegal action."""
