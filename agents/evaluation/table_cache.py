"""Solved endgame tables on disk."""

import gzip
import os
import uuid
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from agents.evaluation.retrograde.numbering import FIRST
from agents.evaluation.retrograde.solving import Bytes

_FORMAT = 1  # raise it when the numbering or the meaning of an entry changes


def cache_path(pieces: int, folder: str | os.PathLike[str] | None) -> Path:
    folder = folder or os.environ.get("CHECKERS_CACHE_DIR")
    folder = folder or platformdirs.user_cache_dir("checkers-env", appauthor=False)
    return Path(folder).expanduser() / f"endgames-{pieces}-v{_FORMAT}.gz"


def read_tables(path: Path, pieces: int) -> Bytes | None:
    """`None` if the file is missing, or has the wrong length or checksum."""
    size = 2 * int(FIRST[pieces + 1])
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as file:
        content = file.read(size + 1)  # reaching the end is what checks the sum
        if len(content) == size:
            return np.frombuffer(bytearray(content), np.uint8).reshape(2, -1)
    return None


def write_tables(path: Path, tables: Bytes) -> None:
    """Replace the file in one step. If that fails, only the time to solve them again is lost."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(gzip.compress(tables.tobytes(), compresslevel=1))
        draft.replace(path)
    except OSError as error:
        message = f"the endgame tables are not cached ({error}); CHECKERS_CACHE_DIR sets the folder"
        warnings.warn(message, stacklevel=3)
    finally:
        with suppress(OSError):
            draft.unlink()
