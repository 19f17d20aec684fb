"""Saving games as they are played."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from agents.evaluation.match_result import MatchResult
from checkers_env import pdn
from checkers_env.checks import brief

Target = str | os.PathLike[str] | None


@contextmanager
def saving_games(out: Target) -> Iterator[Callable[[MatchResult], None]]:
    """Gives `save(result)`, which adds a match's games to the new file `out`.

    The file is claimed first, so that a bad path costs no play, and is removed if it stays empty.
    """
    if out is None:
        yield lambda result: None
        return
    if not isinstance(out, str | os.PathLike):
        raise ValueError(f"out must be the path of a new PDN file, not {brief(out)}")
    path = Path(out).expanduser()
    if os.path.lexists(path):
        raise FileExistsError(f"{brief(str(path))} exists: name a new file for the games")
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("x", encoding="utf-8", newline="\n")

    def save(result: MatchResult) -> None:
        pdn.write(result.games, file)
        file.flush()

    try:
        with file:
            yield save
    finally:
        if path.is_file() and not path.stat().st_size:
            path.unlink()
