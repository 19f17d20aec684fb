"""The line that tells a user why the first run waits."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE = 2.0  # seconds of compiling that pass without a word
PAUSE = 30.0  # seconds without compiling, after which the next wait is announced afresh
MESSAGE = "Compiling checkers code for this machine. Later runs load it from the cache."


class Notice:
    """Logs `MESSAGE` once for each long wait, even if that is made of many short compilations.

    Numba compiles in one thread at a time, so this needs no lock.
    """

    def __init__(self) -> None:
        self._waited = 0.0
        self._last_end = -math.inf
        self._said = False

    @contextmanager
    def while_compiling(self) -> Iterator[None]:
        start = time.monotonic()
        if start - self._last_end > PAUSE:
            self._waited = 0.0
            self._said = False
        timer = threading.Timer(PATIENCE - self._waited, self._say)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()  # the program may fork next
            self._last_end = time.monotonic()
            self._waited += self._last_end - start

    def _say(self) -> None:
        if not self._said:
            self._said = True
            logging.getLogger("checkers_env").warning(MESSAGE)
