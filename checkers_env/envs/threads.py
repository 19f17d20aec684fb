"""Runs a kernel on slices of a batch in several threads.

Numba's own parallel loops are not used, because their OpenMP layer does not survive a fork.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any


class Crew:
    """`threads` workers, the caller among them. A copy or a forked child starts its own."""

    def __init__(self, threads: int, rows: int) -> None:
        self._threads, self._rows = min(threads, rows), rows
        cuts = [rows * part // self._threads for part in range(self._threads + 1)]
        self._slices = list(pairwise(cuts))
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def total(self, kernel: Callable[..., int], *arguments: Any) -> int:
        """The sum of `kernel(*arguments, first, stop)` over all slices."""
        if self._threads == 1:
            return kernel(*arguments, 0, self._rows)
        if self._pool is None or self._process != os.getpid():
            self._pool = ThreadPoolExecutor(self._threads - 1, "checkers")
            self._process = os.getpid()
        others = [self._pool.submit(kernel, *arguments, *rows) for rows in self._slices[1:]]
        try:
            return kernel(*arguments, *self._slices[0]) + sum(other.result() for other in others)
        except BaseException:
            wait(others)  # after Ctrl-C, nobody may go on writing to the boards
            raise

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, (self._threads, self._rows)
