"""Describes this machine as a chiplet, from micro-benchmarks alone.

Each micro-benchmark decides one figure: the value with which the simulator gives its measured time.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import treadle

from .programs import Array
from .ranks import least_seconds

Mesh = tuple[int, int] | None
"""The ranks of this job, each with one core; or None for the GPU."""


def _total(x: Array, _: Array) -> Any:
    return x.sum()


def _stream(x: Array, y: Array) -> None:
    y[...] = x + 1


def _polynomial(x: Array, y: Array) -> None:
    a, b, c, d = x, x + 1, x + 2, x + 3
    for k in (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16):
        a, b, c, d = a * x + k, b * x + k, c * x + k, d * x + k
    y[...] = (a + b) + (c + d)


def _product(x: Array, y: Array) -> Any:
    return x @ y


def _pairs(x: Array, y: Array) -> None:
    for _ in range(48):
        y[1:] = x[1:] + x[:-1]
        x[:, :-1] = y[:, 1:] * y[:, :-1]


def _shift(x: Array, y: Array) -> None:
    for _ in range(100):
        y[1:-1] = x[2:] + x[:-2]
        x[1:-1] = y[2:] * y[:-2]


def _rotate(x: Array, y: Array) -> None:
    y[...] = np.roll(x, len(x) // 2)


class Probe(NamedTuple):
    """A function of two arrays of zeros, whose time depends on one figure and the earlier ones."""

    figure: str
    function: Callable[..., Any]
    shape: tuple[int, ...]
    together: bool = False
    """Whether the ranks share it. If not, each runs all of it, at the same time as the others."""


def probes(mesh: Mesh) -> list[Probe]:
    """In the order in which they are fitted."""
    long, busy, side, field = (
        (1 << 26, 1 << 24, 4096, 6000) if mesh is None else (1 << 23, 1 << 18, 768, 2000)
    )
    ranks = 1 if mesh is None else mesh[0] * mesh[1]
    own = [
        Probe("call_time", _stream, (8 * ranks,), together=True),
        Probe("bandwidth", _total, (long,)),
        Probe("write_cost", _stream, (long,)),
        Probe("flops", _polynomial, (busy,)),
        Probe("matrix_multiply_adds", _product, (side, side)),
        Probe("tile_bandwidth", _pairs, (field, field)),
    ]
    messages = [
        Probe("message_time", _shift, (16 * ranks,), together=True),
        Probe("message_bandwidth", _rotate, (ranks << 19,), together=True),
    ]
    return own + messages if ranks > 1 else own


def seconds(mesh: Mesh, function: Any, *arguments: Any, together: bool = True) -> float:
    """The least time of a call, with its arrays where the work is done."""
    if mesh is None:
        run: Any = treadle.jit(function, target="cuda")
        meet: Any = treadle.synchronize
    else:
        run = treadle.jit(function, target="cpu")
        run = treadle.jit(run, mesh=mesh) if together else run
        meet = treadle.jit(lambda: None, mesh=mesh)

    def placed(array: Array) -> Any:
        if mesh is None:
            return treadle.to_device(np.ascontiguousarray(array))
        return treadle.distributed(array.shape, array, mesh=mesh) if together else array.copy()

    given = [placed(each) if isinstance(each, np.ndarray) else each for each in arguments]
    run(*given)
    waits = mesh is None or not together  # A call on a mesh ends with a meeting of its own.
    return least_seconds(lambda: (run(*given), waits and meet()), meet, 5)


def measure_probes(mesh: Mesh) -> list[float]:
    """The times that `describe` takes. All ranks call it."""
    return [
        seconds(mesh, function, *[np.broadcast_to(0.0, shape)] * 2, together=together)
        for _, function, shape, together in probes(mesh)
    ]


def predicted(mesh: Mesh, chiplet: treadle.Chiplet, function: Any, *arguments: Any) -> float:
    """The simulator's seconds. A tuple stands for an array of that shape.

    Through shared memory the cores carry each message themselves, so the links are left fast.
    """
    run = treadle.simulate(
        function, mesh=mesh or 1, chiplet=chiplet, timing_only=True, target="interpreter"
    )
    return run(*(np.empty(x) if isinstance(x, tuple) else x for x in arguments)).seconds


def _fitted(chiplet: treadle.Chiplet, mesh: Mesh, probe: Probe, measured: float) -> treadle.Chiplet:
    """By bisection, between a value that is too fast and one that is too slow."""
    kind = probe.figure.rpartition("_")[2]
    fast, slow = {"time": (1e-9, 1e-2), "cost": (0.25, 8.0)}.get(kind, (1e15, 1e7))
    for _ in range(14):
        value = math.sqrt(fast * slow)
        figures: dict[str, Any] = {probe.figure: value}
        if probe.figure == "bandwidth" and mesh is not None:
            figures["core_bandwidth"] = value
        chiplet = dataclasses.replace(chiplet, **figures)
        on = mesh if probe.together else None
        if predicted(on, chiplet, probe.function, probe.shape, probe.shape) < measured:
            fast = value
        else:
            slow = value
    return chiplet


def describe(mesh: Mesh, times: list[float]) -> tuple[treadle.Chiplet, list[str]]:
    """The chiplet, and which figures were fitted. The rest stay those of the nearest preset."""
    chiplet = treadle.Chiplet.preset("h100" if mesh is None else "core")
    for probe, measured in zip(probes(mesh), times, strict=True):
        chiplet = _fitted(chiplet, mesh, probe, measured)
    return chiplet, [probe.figure for probe in probes(mesh)]
