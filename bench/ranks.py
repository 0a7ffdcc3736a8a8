"""What the benchmarks of several ranks share."""

import argparse
import json
import math
import shlex
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import treadle

from .timing import elapsed


def add_launcher(parser: argparse.ArgumentParser) -> None:
    """Adds --launcher, and the hidden --worker that the ranks are started with."""
    parser.add_argument("--launcher", default="mpirun", help="with its flags (default: mpirun)")
    parser.add_argument("--worker", type=json.loads, help=argparse.SUPPRESS)


def launch(launcher: str, ranks: int, command: list[str]) -> Any:
    """What the first rank of a job prints last, as JSON."""
    words = [*shlex.split(launcher), "-n", str(ranks), *command]
    printed = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def launch_workers(launcher: str, ranks: int, module: str, task: dict[str, Any]) -> Any:
    """Runs `module` on each rank with `--worker task`."""
    return launch(launcher, ranks, [sys.executable, "-m", module, "--worker", json.dumps(task)])


def answer(value: object) -> None:
    """What `launch` returns."""
    if treadle.rank() == 0:
        print(json.dumps(value))


def squarest(ranks: int) -> tuple[int, int]:
    """The mesh of that many ranks that MPI_Dims_create would choose."""
    height = max(h for h in range(1, math.isqrt(ranks) + 1) if ranks % h == 0)
    return ranks // height, height


def least_seconds(call: Callable[[], object], before: Callable[[], object], repeat: int) -> float:
    """The least time of a call, each after an untimed `before()`."""
    least = math.inf
    for _ in range(repeat):
        before()
        least = min(least, elapsed(call))
    return least
