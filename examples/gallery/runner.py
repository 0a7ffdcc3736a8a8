"""The command line that the gallery's programs share: it runs, times, checks and draws one."""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.image
import numpy as np
from numpy.typing import NDArray

import treadle

Array = NDArray[Any]


def main(
    function: Callable[..., Array],
    arguments: Callable[[int], tuple[Any, ...]],
    colours: Callable[[Array], Array],
    size: int,
) -> None:
    """Compiles `function`, calls it on `arguments(size)`, and saves the `colours` of its result."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--size", type=int, default=size, help="points across the picture")
    parser.add_argument("--target", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--numpy", action="store_true", help="run NumPy too, and compare")
    parser.add_argument("--explain", action="store_true", help="say what was done with each line")
    parser.add_argument("--out", default=f"{Path(sys.argv[0]).stem}.png", metavar="FILE")
    options = parser.parse_args()

    def timed(label: str, call: Callable[..., Array]) -> Array:
        given = arguments(options.size)
        start = time.perf_counter()
        result = call(*given)
        print(f"{label:22}{time.perf_counter() - start:8.3f} s")
        return result

    compiled = treadle.jit(function, target=options.target)
    if options.explain:
        print(compiled.explain(*arguments(options.size)))
    result = timed("Treadle, first call", compiled)
    matplotlib.image.imsave(options.out, colours(result))
    print(f"Wrote {options.out}")
    if options.numpy:
        timed("Treadle, second call", compiled)
        expected = timed("NumPy", function)
        error = np.abs(result - expected).max() / np.abs(expected).max()
        print(f"The largest difference is {error:.1e} of the largest value.")
