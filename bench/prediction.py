"""Checks `simulate` against this machine: calibrates a chiplet, then predicts and measures."""

import argparse
import statistics
import sys
from typing import Any

import numpy as np

import treadle

from . import programs
from .calibration import Mesh, describe, measure_probes, predicted, seconds
from .ranks import add_launcher, answer, launch_workers, squarest
from .report import duration

_TOLERANCE = 0.2


def _cases(on_gpu: bool, scale: float) -> list[tuple[Any, ...]]:
    """Each function with its arguments, of which a tuple is an array's shape."""
    n = int((8192 if on_gpu else 6144) * scale)
    square = (n, n)
    return [
        (programs.heat_2d, square, 20),
        (programs.relax_3d, (n // 24,) * 3, (n // 24,) * 3, 10),
        (programs.wave_2d, square, square, 10),
        (programs.box_blur_2d, square, 10),
        (programs.upwind_2d, square, square, 12),
        (programs.smooth_1d, (n * n,), 30),
        (programs.triad, square, square, square),
        (programs.gelu, square),
        (programs.spiral, square, square),
        (programs.squared_error, square, square),
        (programs.normalize_rows, square),
        (programs.column_range, square),
        (programs.power_iteration, square, (n,), 10),
        (programs.dense_layer, (n // 2, n // 2), (n // 2, n // 2), (n // 2,)),
    ]


def _arguments(case: tuple[Any, ...]) -> list[Any]:
    row = np.random.default_rng(0).random(max(max(x) for x in case if isinstance(x, tuple)))
    return [np.broadcast_to(row[: x[-1]], x) if isinstance(x, tuple) else x for x in case[1:]]


def _measure(mesh: Mesh, scale: float) -> dict[str, list[float]]:
    cases = _cases(mesh is None, scale)
    before = measure_probes(mesh)
    times = [seconds(mesh, case[0], *_arguments(case)) for case in cases]
    # One stall would spoil every figure, and is likeliest while a job starts.
    return {"probes": list(map(min, before, measure_probes(mesh))), "programs": times}


def _compare(mesh: Mesh, scale: float, measured: dict[str, list[float]]) -> float:
    """Prints the errors, and returns their median."""
    chiplet, fitted = describe(mesh, measured["probes"])
    print("GPU" if mesh is None else f"{mesh[0]}x{mesh[1]} ranks", end=": ")
    print(", ".join(f"{figure} {getattr(chiplet, figure):.3g}" for figure in fitted))
    errors: list[float] = []
    for case, real in zip(_cases(mesh is None, scale), measured["programs"], strict=True):
        simulated = predicted(mesh, chiplet, *case)
        errors.append(simulated / real - 1)
        print(
            f"  {case[0].__name__:16} measured {duration(real):>8}, "
            f"predicted {duration(simulated):>8}: {errors[-1]:+.0%}"
        )
    median = statistics.median(map(abs, errors))
    print(f"  median error {median:.0%}, worst {max(errors, key=abs):+.0%}", flush=True)
    return median


def main(arguments: list[str] | None = None) -> int:
    """The exit status is 1 if a median error is above 20%."""
    parser = argparse.ArgumentParser("python -m treadle.bench.prediction", description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="*", default=[4, 16], help="default: 4 16")
    parser.add_argument("--skip-gpu", action="store_true")
    parser.add_argument("--scale", type=float, default=1, help="of each array's sides")
    add_launcher(parser)
    options = parser.parse_args(arguments)
    if options.worker:
        answer(_measure(tuple(options.worker["mesh"]), options.worker["scale"]))
        return 0

    medians = []
    if treadle.compute_capabilities() and not options.skip_gpu:
        medians.append(_compare(None, options.scale, _measure(None, options.scale)))
    for ranks in options.ranks:
        task = {"mesh": squarest(ranks), "scale": options.scale}
        launcher = f"env TREADLE_THREADS=1 {options.launcher}"
        measured = launch_workers(launcher, ranks, "treadle.bench.prediction", task)
        medians.append(_compare(squarest(ranks), options.scale, measured))
    return int(max(medians, default=0) > _TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
