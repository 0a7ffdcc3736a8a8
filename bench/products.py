"""Treadle's tensor-core kernels beside cuBLAS: `python -m treadle.bench.products [MxNxK ...]`."""

import argparse
import itertools
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import treadle

from .frameworks import require_gpu
from .programs import Array
from .report import duration

_SIZES = [
    "64x64x64",
    "512x512x256",
    "1024x1024x1024",
    "4096x4096x32",
    "4096x4096x128",
    "4096x4096x256",
    "4001x4001x65",
    "65536x64x64",
    "4096x4096x4096",
]
_CHOICES = ["always", "never", "auto"]
_BATCHES = 7
_BATCH_SECONDS = 0.003


def plain(a: Array, b: Array, c: Array) -> Any:
    return a @ b


def layer(a: Array, b: Array, c: Array) -> Any:
    return np.maximum(a @ b + c[0], 0)


def update(a: Array, b: Array, c: Array) -> Array:
    c[:] = 0.5 * c + 1.5 * (a @ b)
    return c


def _seconds(call: Callable[[], Any]) -> float:
    """For one of many calls that are enqueued back to back."""

    def batch(count: int) -> float:
        treadle.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            call()
        treadle.synchronize()
        return (time.perf_counter() - start) / count

    count = max(int(_BATCH_SECONDS / batch(3)), 3)
    return statistics.median(batch(count) for _ in range(_BATCHES))


def _is_right(compiled: Any, arrays: list[Array]) -> bool:
    """Compares the first row and the last few with NumPy's in float64."""
    a, b, c = arrays
    rows = [0, *range(max(len(a) - 7, 1), len(a))]
    expected = compiled.__wrapped__(*(x.astype(np.float64) for x in (a[rows], b, c[rows])))
    actual = compiled(*map(treadle.to_device, arrays)).numpy()[rows]
    tolerance = 2e-3 if a.dtype == np.float16 else 1e-13
    return bool(np.abs(actual - expected).max() <= tolerance * np.abs(expected).max())


def _measure(size: tuple[int, ...], dtype: str) -> bool:
    """Prints a row for each function. Returns whether all results were right."""
    m, n, k = size
    random = np.random.default_rng(0)
    arrays = [(random.random(shape) - 0.5).astype(dtype) for shape in [(m, k), (k, n), (m, n)]]
    on_device = list(map(treadle.to_device, arrays))
    cells: dict[Any, list[str]] = {function: [] for function in (plain, layer, update)}
    for choice in _CHOICES:
        os.environ["TREADLE_TENSOR_CORES"] = choice
        compiled = [treadle.jit(function, target="cuda") for function in cells]
        with ThreadPoolExecutor() as pool:
            verdicts = list(pool.map(partial(_is_right, arrays=arrays), compiled))
        for row, one, right in zip(cells.values(), compiled, verdicts, strict=True):
            row.append(duration(_seconds(partial(one, *on_device))) if right else "WRONG")
    for function, row in cells.items():
        _print_row([f"{m}x{n}x{k}", dtype, function.__name__, *row])
    return not any("WRONG" in row for row in cells.values())


def _print_row(cells: list[str]) -> None:
    print(cells[0].ljust(18) + "".join(cell.rjust(10) for cell in cells[1:]), flush=True)


def _size(text: str) -> tuple[int, ...]:
    m, n, k = map(int, text.lower().split("x"))
    if min(m, n, k) < 1:
        raise ValueError(text)
    return m, n, k


def main(argv: list[str]) -> int:
    """Returns 1 if a result was wrong."""
    parser = argparse.ArgumentParser("treadle.bench.products", description=__doc__)
    parser.add_argument("sizes", nargs="*", type=_size, metavar="MxNxK", help="K is summed over")
    sizes = parser.parse_args(argv).sizes or list(map(_size, _SIZES))
    require_gpu(parser)
    _print_row(["size", "type", "function", "Treadle's", "cuBLAS", "default"])
    cases = itertools.product(sizes, ["float16", "float64"])
    verdicts = list(itertools.starmap(_measure, cases))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
