"""Worker processes that end with the process that started them, however it ends.

A worker is a fresh interpreter with no PyTorch and no threads at work, so it can fork safely. It
takes jobs on its standard input, and the end of that input is its signal to stop at once.
`multiprocessing`'s pools would import the user's main script again, and outlive a killed parent.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, Self, TypeVar

T = TypeVar("T")
Job = Callable[[Callable[[], object]], T]  # picklable; it calls its argument to show progress

_PARTING_SECONDS = 10


class Workers:
    """A context with `count` processes, each running `main`, a `"module:function"` that serves."""

    def __init__(self, count: int, main: str) -> None:
        self._count = count
        self._main = main
        self._processes: list[subprocess.Popen[bytes]] = []
        self._idle = SimpleQueue[subprocess.Popen[bytes]]()
        self._threads = ThreadPoolExecutor(count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            assert process.stdin is not None
            with suppress(OSError):
                process.stdin.close()
        for process in self._processes:
            with process:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_PARTING_SECONDS)
                process.kill()
        self._threads.shutdown()

    def run(self, jobs: Iterable[Job[T]], advance: Callable[[], object]) -> Iterator[tuple[int, T]]:
        """Each job's number and result, as they finish."""
        while len(self._processes) < self._count:
            self._processes.append(self._start())
            self._idle.put(self._processes[-1])
        numbers = {self._threads.submit(self._do, job, advance): n for n, job in enumerate(jobs)}
        for future in as_completed(numbers):
            yield numbers[future], future.result()

    def _start(self) -> subprocess.Popen[bytes]:
        module, function = self._main.split(":")
        defaults = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
        settings = {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "PYTHONIOENCODING": "utf-8:backslashreplace",
        }
        return subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", f"from {module} import {function}; {function}()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**defaults, **os.environ, **settings},
            # Ctrl-C is for the parent, which then ends the input.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # on Windows
        )

    def _do(self, job: Job[T], advance: Callable[[], object]) -> T:
        process = self._idle.get()
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            _send(job, process.stdin)
            while (answer := pickle.load(process.stdout)) is None:
                advance()
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ChildProcessError("a worker process was killed") from None
        finally:
            self._idle.put(process)
        result: T | Exception = answer[0]
        if isinstance(result, Exception):
            raise result
        return result


def serve(clean_up: Callable[[], object]) -> None:
    """A worker's loop. `clean_up` is called from another thread, just before the process ends."""
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):  # children inherit these
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    jobs = SimpleQueue[Job[Any]]()

    def listen() -> None:
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    jobs.put(pickle.load(orders))
        finally:
            clean_up()
            os._exit(0)

    threading.Thread(target=listen).start()
    with suppress(BrokenPipeError):  # the parent is gone, as `listen` is about to find
        while True:
            job = jobs.get()
            try:
                result = job(lambda: _send(None, answers))
            except Exception as error:
                result = error
            _send([result], answers)


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
