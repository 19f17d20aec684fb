"""The tables on disk: `plies`, then `stretch`, then a CRC-32 for each slice.

A slice is written in place once it is solved, and trusted only if its checksum fits. So one rule
covers a first solving, an interrupted one and a damaged file. Processes that solve at the same time
write the same bytes, and need no lock.
"""

import os
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from agents.endgames import solving
from agents.endgames.numbering import slices_up_to
from agents.endgames.solving import Bytes
from agents.progress import progress_bar
from checkers_env.variants import AMERICAN, Variant

_FORMAT = 2  # raise it when the numbering or the meaning of an entry changes


def cache_path(pieces: int, variant: Variant, folder: str | os.PathLike[str] | None) -> Path:
    folder = folder or os.environ.get("CHECKERS_CACHE_DIR")
    folder = folder or platformdirs.user_cache_dir("checkers-env", appauthor=False)
    game = "" if variant is AMERICAN else f"{variant}-"
    return Path(folder).expanduser() / f"endgames-{game}{pieces}-v{_FORMAT}.bin"


def open_tables(path: Path, pieces: int, variant: Variant, progress: bool) -> Bytes:
    """`[2, positions]`, mapped from the file, once whatever it lacks has been solved."""
    file = _File(path, slices_up_to(pieces, variant))
    missing = [numbers for numbers in file.slices if file.read(numbers) is None]
    if missing:
        # In memory, since a write to a mapped file kills the process if the disk is full.
        tables = np.empty((2, file.positions), np.uint8)
        saving = True
        with progress_bar("Solving endgames", sum(map(len, missing)), progress) as advance:
            for numbers in file.slices:
                part = tables[:, numbers.start : numbers.stop]
                if (stored := file.read(numbers)) is not None:
                    part[:] = stored
                    continue
                solving.solve_slice(tables, numbers, variant, advance)
                saving = saving and file.write(numbers, part)
        if not saving:
            return tables
    # Copy-on-write, because read-only arrays would have every kernel compiled a second time.
    return np.asarray(np.memmap(path, np.uint8, "c", shape=(2, file.positions)))


class _File:
    def __init__(self, path: Path, slices: list[range]) -> None:
        self.path = path
        self.slices = slices
        self.positions = slices[-1].stop

    def read(self, numbers: range) -> Bytes | None:
        """A slice's two rows, or `None` if they are missing or damaged."""
        rows = np.empty((2, len(numbers)), np.uint8)
        checksum = bytearray(4)
        with suppress(OSError), self.path.open("rb") as file:
            for place, content in zip(self._places(numbers), (*rows, checksum), strict=True):
                file.seek(place)
                if file.readinto(content) < len(content):
                    return None
            return rows if checksum == _checksum(rows) else None
        return None

    def write(self, numbers: range, rows: Bytes) -> bool:
        """If this fails, only the time to solve the slice again is lost."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch()
            with self.path.open("r+b") as file:
                contents = *rows, _checksum(rows)
                for place, content in zip(self._places(numbers), contents, strict=True):
                    file.seek(place)
                    file.write(content)
        except OSError as error:
            advice = "CHECKERS_CACHE_DIR sets the folder"
            warnings.warn(f"the endgame tables are not cached ({error}); {advice}", stacklevel=4)
            return False
        return True

    def _places(self, numbers: range) -> tuple[int, int, int]:
        checksum = 2 * self.positions + 4 * self.slices.index(numbers)
        return numbers.start, self.positions + numbers.start, checksum


def _checksum(rows: Bytes) -> bytes:
    return zlib.crc32(rows[1], zlib.crc32(rows[0])).to_bytes(4, "little")
