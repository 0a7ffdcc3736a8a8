"""How calls are timed, and how often."""

import time
from collections.abc import Callable
from math import inf


def elapsed(call: Callable[[], object]) -> float:
    """The seconds of one call."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def samples(
    once: Callable[[], float], *, least: int = 1, most: float = inf, seconds: float
) -> list[float]:
    """The times that `once` returns: `least` of them, and more until they total `seconds`."""
    times: list[float] = []
    while len(times) < least or (len(times) < most and sum(times) < seconds):
        times.append(once())
    return times
