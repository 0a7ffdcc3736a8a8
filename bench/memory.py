"""The most memory that two calls take beyond their arguments, under Treadle and under NumPy."""

import argparse
import ctypes
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np

import treadle

from .case import Case, Kernel, Suite
from .isolation import isolated
from .npbench import NPBench
from .own import OwnSuite

_STATUS = Path("/proc/self/status")
_TIME_LIMIT = 600
_ALLOWANCE = 16
"""Megabytes, for the code that a first call loads and for rounding up to huge pages."""


def megabytes(field: str) -> float:
    """Of this process, by a name that /proc/self/status has."""
    return int(re.findall(rf"{field}:\s*(\d+)", _STATUS.read_text())[0]) / 1024


def _peak(case: Case, function: Kernel) -> float:
    """For a process of its own, where no pool holds memory from earlier calls."""
    calls = [[np.copy(x) if isinstance(x, np.ndarray) else x for x in case.arguments] for _ in "12"]
    ctypes.CDLL(None).malloc_trim(0)
    _STATUS.with_name("clear_refs").write_text("5")  # The peak starts again from the present.
    before = megabytes("VmRSS")
    for arguments in calls:
        function(*arguments)
    return megabytes("VmHWM") - before


def main(argv: list[str]) -> int:
    """Returns 1 if Treadle takes more than NumPy for any."""
    parser = argparse.ArgumentParser("python -m treadle.bench.memory", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the benchmarks (default: all)")
    parser.add_argument("--npbench", type=Path, metavar="PATH", help="those of this checkout")
    parser.add_argument("--preset", choices=["S", "M", "L", "paper"], default="M")
    options = parser.parse_intermixed_args(argv)
    suite: Suite = NPBench(options.npbench) if options.npbench else OwnSuite()
    if unknown := set(options.names) - set(suite.names()):
        parser.error(f"there is no benchmark {min(unknown)}")

    print(f"{'benchmark':26}{'treadle, MB':>13}{'numpy, MB':>13}")
    status = 0
    for name in options.names or suite.names():
        case = suite.load(name, options.preset)
        functions = treadle.jit(case.function, target="cpu"), case.function
        ours, theirs = (isolated(partial(_peak, case, f), _TIME_LIMIT) for f in functions)
        is_more = ours > theirs + _ALLOWANCE
        print(f"{name:26}{ours:13.1f}{theirs:13.1f}{'  MORE' * is_more}", flush=True)
        status |= is_more
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
