"""A million calls of each kind, after which the host's and the GPU's memory must not have grown."""

import argparse
import contextlib
import ctypes
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import treadle

from .frameworks import require_gpu
from .memory import megabytes

_ALLOWANCE = 4
"""Megabytes. In a million calls, a leak of 5 bytes each passes it."""


def _arrays(a: Any) -> Any:
    b = a * 2
    return b, b[1:], a[::2]


def _number(a: Any, k: int) -> Any:
    return (a * 2)[k]


def _stepped(a: Any, k: int) -> None:
    for _ in range(k):
        a /= a.max()


def _kinds(target: str, place: Callable[[Any], Any]) -> dict[str, Callable[[int], object]]:
    arrays, number, stepped = (treadle.jit(f, target=target) for f in (_arrays, _number, _stepped))
    sizes = [place(np.ones(n)) for n in range(2, 5000, 5)]

    def raising(k: int) -> None:
        with contextlib.suppress(IndexError):
            number(sizes[9], 10_000 + k)

    def refused(k: int) -> None:
        with contextlib.suppress(OverflowError):
            number(sizes[9], k + 2**64)

    return {
        "returning arrays and views": lambda _: arrays(sizes[9]),
        "returning a number": lambda k: number(sizes[9], k % 9),
        "changing shapes": lambda k: arrays(sizes[k * 7 % len(sizes)]),
        "a loop": lambda k: stepped(sizes[9], k % 3),
        "raising": raising,
        "refused": refused,
    }


def _gpu_megabytes() -> float:
    """What all processes use on GPU 0."""
    treadle.synchronize()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    if ctypes.CDLL("libcuda.so.1").cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) != 0:
        raise OSError("the driver does not say how much memory is free")
    return (total.value - free.value) / 2**20


def main(argv: list[str]) -> int:
    """Returns 1 if memory grew, or files stayed open."""
    parser = argparse.ArgumentParser("python -m treadle.bench.endurance", description=__doc__)
    parser.add_argument("--target", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--arrays", choices=["host", "device"], default="host")
    parser.add_argument("--calls", type=int, default=1_000_000)
    options = parser.parse_args(argv)
    if options.target == "cuda" or options.arrays == "device":
        require_gpu(parser)
    place: Any = treadle.to_device if options.arrays == "device" else np.asarray

    def held() -> Any:
        on_gpu = _gpu_megabytes() if options.target == "cuda" else 0
        return np.array([megabytes("VmRSS"), on_gpu, len(os.listdir("/proc/self/fd"))])

    print(f"{'calls':28}{'µs each':>9}{'host, MB':>10}{'GPU, MB':>9}{'files':>7}")
    status = 0
    for name, call in _kinds(options.target, place).items():
        for k in range(5000):  # Compiles, and fills the pools.
            call(k)
        before, start = held(), time.perf_counter()
        for k in range(options.calls):
            call(k)
        each = 1e6 * (time.perf_counter() - start) / options.calls
        host, gpu, files = held() - before
        grew = max(host, gpu) > _ALLOWANCE or files > 0
        print(f"{name:28}{each:9.2f}{host:+10.1f}{gpu:+9.1f}{files:+7.0f}{'  GREW' * int(grew)}")
        status |= int(grew)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
