"""Games from a path, an open file or a string, one at a time."""

import errno
import inspect
import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any, Literal

from checkers_env.checks import brief, one_of
from checkers_env.pdn import decoding, escaping, limits, replay, splitting
from checkers_env.pdn.errors import PdnError, PdnWarning
from checkers_env.pdn.game import Game
from checkers_env.pdn.tokens import Scanner

Errors = Literal["raise", "skip"]
_Opener = Callable[[], AbstractContextManager[IO[Any]]]


def read(source: str | os.PathLike[str] | IO[Any], *, errors: Errors = "raise") -> Iterator[Game]:
    """The games of a PDN file, lazily.

    Args:
        source: A path, or a file open for text or bytes, which is left open.
        errors: What a bad game does: `"raise"` a `PdnError`, or `"skip"` with a `PdnWarning`.
    """
    one_of("errors", errors, ("raise", "skip"))
    if isinstance(source, str | os.PathLike):
        path = _existing(source)
        return _games(lambda: path.open("rb"), os.fspath(source), errors)
    if not hasattr(source, "read"):
        raise ValueError(f"read takes a path or an open file, not {brief(source)}")
    name = getattr(source, "name", None)
    return _games(lambda: nullcontext(source), name if isinstance(name, str) else "<file>", errors)


def parse(text: str | bytes, *, errors: Errors = "raise") -> Iterator[Game]:
    """The games in a string, as `read` gives those in a file."""
    one_of("errors", errors, ("raise", "skip"))
    if not isinstance(text, str | bytes):
        raise ValueError(f"parse takes PDN text, not {brief(text)}; pdn.read takes a file")
    file = io.StringIO(text, newline="") if isinstance(text, str) else io.BytesIO(text)
    return _games(lambda: file, "<text>", errors)


def _existing(source: str | os.PathLike[str]) -> Path:
    """A wrong path fails at the call, and not when the first game is wanted."""
    name = os.fspath(source)
    path = Path(os.path.expanduser(name)).absolute()
    if not os.path.exists(path) and ("\n" in name or name.startswith(("[", "1. "))):
        raise ValueError(f"{brief(name)} is not a path; pdn.parse reads games from text")
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), name)
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    return path


def _games(opener: _Opener, name: str, errors: Errors) -> Iterator[Game]:
    name = escaping.printable(name)
    with opener() as file:
        for found, number in _findings(file):
            if isinstance(found, Game):
                yield found
                continue
            error = PdnError(found.cause, found.line, number, name)
            if isinstance(found, PdnError) and errors == "raise":
                raise error
            _warn(f"skipped {error}" if isinstance(found, PdnError) else str(error))


def _findings(file: IO[Any]) -> Iterator[tuple[Game | PdnError | replay.Doubt, int | None]]:
    """Games, errors and doubts in the file's order, each with the number of its game."""
    number, has_text = 0, False
    held: list[replay.Doubt] = []  # about text above the first game, if there proves to be one
    try:
        for passage in splitting.passages(Scanner(decoding.text_of(file))):
            if not passage.is_game:
                has_text = has_text or bool(passage.body or passage.ending)
                if len(held) < limits.MAX_WARNINGS:
                    held += _ignored(passage)
            number += passage.is_game
            while held and number:
                yield held.pop(0), None
            if passage.is_game:
                yield from ((found, number) for found in _judge(passage))
    except PdnError as error:
        yield error, None
    else:
        if has_text and not number:
            cause = "there is no game in it: no tags, and no moves such as '1. 11-15 23-19'"
            yield PdnError(cause, held[0].line if held else 1), None
        elif not number:
            yield replay.Doubt("it is empty", 1), None


def _ignored(passage: splitting.Passage) -> list[replay.Doubt]:
    ending = passage.ending
    tokens = [*passage.body[:40], *([ending] if ending and ending.text != "*" else [])]
    text = brief(" ".join(token.text for token in tokens))
    return [replay.Doubt(f"text outside a game is ignored: {text}", t.line) for t in tokens[:1]]


def _judge(passage: splitting.Passage) -> list[Game | PdnError | replay.Doubt]:
    if passage.excess:
        return [passage.excess]
    doubts: list[replay.Doubt] = []
    try:
        game = replay.game_of(passage, doubts)
    except PdnError as error:
        return [error]
    doubts.sort(key=lambda doubt: doubt.line)
    if more := doubts[limits.MAX_WARNINGS :]:
        doubts[limits.MAX_WARNINGS :] = [replay.Doubt(f"{len(more):,} more warnings", more[0].line)]
    return [*doubts, game]


def _warn(message: str) -> None:
    # `warnings.warn` remembers each message: memory would grow with the file, and a second reading
    # would skip games in silence.
    frame = inspect.currentframe()
    while frame and frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    assert frame
    module = frame.f_globals.get("__name__", "")
    warnings.warn_explicit(message, PdnWarning, frame.f_code.co_filename, frame.f_lineno, module)
