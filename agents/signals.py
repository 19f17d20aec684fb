"""Turning Ctrl-C, SIGTERM and SIGHUP into a request, so that long work can save first."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """A signal to stop sets the event. A second Ctrl-C, a second or more later, stops at once."""
    stop = threading.Event()
    first = 0.0

    def request(number: int, frame: object) -> None:
        nonlocal first
        if not stop.is_set():
            first = time.monotonic()
            stop.set()
        elif number == signal.SIGINT and time.monotonic() - first > 1:  # torchrun echoes it
            raise KeyboardInterrupt

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            numbers = [signal.SIGINT, signal.SIGTERM]
            hangup = getattr(signal, "SIGHUP", None)  # Windows has none, and `nohup` ignores it
            if hangup and signal.getsignal(hangup) != signal.SIG_IGN:
                numbers.append(hangup)
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, request))
        yield stop
