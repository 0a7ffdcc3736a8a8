"""Checks `target="auto"` against both targets, from 10 elements up, for host and device arrays."""

import argparse
import math
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import treadle

from .case import Kernel
from .frameworks import require_gpu
from .programs import Array
from .report import duration
from .timing import elapsed, samples

_TOLERANCE = 1.2


def axpy(x: Array, y: Array) -> Any:
    return 2.5 * x + y


def waves(x: Array, y: Array) -> Any:
    return np.sin(x) * np.exp(-y) + np.tanh(x * y) ** 1.7


def norm(x: Array, y: Array) -> Any:
    return np.sqrt(((x - y) ** 2).sum())


def pairs(x: Array, y: Array) -> Any:
    return np.exp(-((x[:, None] - y) ** 2)).sum(axis=1)


def diffuse(a: Array, b: Array) -> Any:
    u = a + b
    for _ in range(100):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


def product(a: Array, b: Array) -> Any:
    return a @ b


def iterate(a: Array, b: Array) -> Any:
    v = b[0].copy()
    for _ in range(50):
        v = a @ v
        v /= np.sqrt(v @ v)
    return v


def recurrence(x: Array, y: Array) -> Any:
    z = np.empty_like(x)
    state = 0.0
    for i in range(len(x)):
        state = 0.9 * state * y[i] + x[i]
        z[i] = state
    return z


def alignment(x: Array, y: Array) -> Any:
    cost = np.zeros((len(x) + 1, len(y) + 1))
    for i in range(len(x)):
        for j in range(len(y)):
            cost[i + 1, j + 1] = abs(x[i] - y[j]) + min(cost[i, j], cost[i, j + 1], cost[i + 1, j])
    return cost[-1, -1]


# Each with the rank of its two arguments, and their most elements as a power of ten.
_PROGRAMS: list[tuple[Kernel, int, float]] = [
    (axpy, 1, 7),
    (waves, 1, 7),
    (norm, 1, 7),
    (pairs, 1, 4.5),
    (diffuse, 2, 6.5),
    (product, 2, 7),
    (iterate, 2, 6.5),
    (recurrence, 1, 5.5),
    (alignment, 1, 3.5),
]


@dataclass(frozen=True)
class _Job:
    arguments: tuple[Array, Array]
    compiled: dict[str, Any]
    """By target."""

    def build(self) -> None:
        cpu, cuda = (self.compiled[target](*self.arguments) for target in ("cpu", "cuda"))
        np.testing.assert_allclose(cuda, cpu, rtol=1e-9)


def _jobs(names: list[str]) -> Iterator[_Job]:
    pool = np.random.default_rng(0).random((2, 10**7))
    for function, rank, largest in _PROGRAMS:
        for half_decades in range(2, int(2 * largest) + 1) if function.__name__ in names else ():
            shape = (int(10 ** (half_decades / 2 / rank)),) * rank
            first, second = (row[: math.prod(shape)].reshape(shape) for row in pool)
            targets = ("cpu", "cuda", "auto")
            yield _Job((first, second), {t: treadle.jit(function, target=t) for t in targets})


def _seconds(call: Callable[[], object], budget: float) -> float:
    call()
    return statistics.median(samples(partial(elapsed, call), least=3, seconds=budget))


def _on_device(function: Kernel, *arguments: Any) -> None:
    function(*arguments)
    treadle.synchronize()


def _by_way_of_host(function: Kernel, *arguments: Any) -> Any:
    result = function(*(argument.numpy() for argument in arguments))
    return treadle.to_device(result) if isinstance(result, np.ndarray) else result


def _measure(job: _Job, on_device: bool, budget: float) -> tuple[str, dict[str, float]]:
    """What `auto` chooses, and each target's time."""
    arguments: list[Any] = [treadle.to_device(a) if on_device else a for a in job.arguments]
    functions = dict(job.compiled)
    if on_device:
        functions["cpu"] = partial(_by_way_of_host, functions["cpu"])
        functions = {target: partial(_on_device, f) for target, f in functions.items()}
    times = {target: _seconds(partial(f, *arguments), budget) for target, f in functions.items()}
    return job.compiled["auto"].target_for(*arguments), times


def main(argv: list[str]) -> int:
    """Returns 1 if `auto` chose a target that is more than 20% slower than the other."""
    known = [function.__name__ for function, _, _ in _PROGRAMS]
    parser = argparse.ArgumentParser("python -m treadle.bench.placement", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}")
    parser.add_argument("--seconds", type=float, default=0.02, help="for each time (default: 0.02)")
    options = parser.parse_args(argv)
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no program {min(unknown)}")
    require_gpu(parser)
    jobs = list(_jobs(options.names or known))
    with ThreadPoolExecutor() as builders:
        list(builders.map(_Job.build, jobs))

    line = "{:12}{:>10}{:>8}{:>11}{:>11}{:>11}{:>7}{:>8}".format
    print(line("program", "elements", "arrays", "cpu", "cuda", "auto", "chose", "loss"))
    losses = []
    for job in jobs:
        for side in ("host", "device"):
            chosen, times = _measure(job, side == "device", options.seconds)
            losses.append(times[chosen] / min(times["cpu"], times["cuda"]))
            name, size = job.compiled["cpu"].__name__, job.arguments[0].size
            cells = *map(duration, times.values()), chosen, f"{losses[-1]:.2f}x"
            print(line(name, size, side, *cells), flush=True)
    good = sum(loss <= _TOLERANCE for loss in losses)
    print(f"{good} of {len(losses)} are within 20% of the better; the worst is {max(losses):.2f}x.")
    return 0 if good == len(losses) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
