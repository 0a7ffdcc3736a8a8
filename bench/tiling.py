"""What tiling in time gains: one call for all steps, beside one call for each step."""

import argparse
import statistics
import sys

import numpy as np

import treadle

from .frameworks import for_treadle, require_gpu
from .own import OwnSuite
from .programs import Array
from .timing import elapsed

_STENCILS = ["smooth_1d", "heat_2d", "box_blur_2d", "wave_2d", "upwind_2d", "relax_3d"]
_RUNS = 3


def _measure(name: str, preset: str, target: str) -> tuple[float, float, bool]:
    """The seconds with all steps in one call, and with one step a call, which leaves nothing to
    tile; and whether both give the same bits."""
    case = OwnSuite().load(name, preset)
    *hosts, steps = case.arguments
    framework = for_treadle(target == "cuda")
    compiled = treadle.jit(case.function, target=target)

    def in_calls(calls: int) -> tuple[float, list[Array]]:
        arrays = [framework.copy(host) for host in hosts]
        # The caller swaps the levels of time that the function would.
        orders = [arrays, arrays[::-1] if name == "wave_2d" else arrays]

        def run() -> None:
            for k in range(calls):
                compiled(*orders[k % 2], steps // calls)
            framework.wait(arrays)

        run()
        results = [np.copy(framework.fetch(array)) for array in arrays]
        return statistics.median(elapsed(run) for _ in range(_RUNS)), results

    (tiled, results), (plain, expected) = in_calls(1), in_calls(steps)
    return tiled, plain, all(map(np.array_equal, results, expected))


def main(argv: list[str]) -> int:
    """Returns 1 if the results differ."""
    parser = argparse.ArgumentParser("python -m treadle.bench.tiling", description=__doc__)
    parser.add_argument("--preset", choices=["S", "M", "L", "paper"], default="L")
    parser.add_argument("--target", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args(argv)
    if options.target == "cuda":
        require_gpu(parser)
    print(f"{'stencil':12}{'tiled, ms':>12}{'by steps, ms':>14}{'gain':>7}")
    differ = False
    for name in _STENCILS:
        tiled, plain, agree = _measure(name, options.preset, options.target)
        gain = f"{plain / tiled:6.1f}x" if agree else " DIFFERS"
        print(f"{name:12}{1e3 * tiled:12.1f}{1e3 * plain:14.1f}{gain}", flush=True)
        differ |= not agree
    return int(differ)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
