"""Times routines beside CuPy or NumPy: `python -m treadle.bench.routines cuda`, or `cpu`."""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import treadle

from .timing import elapsed

Operation = Callable[[Any], Any]


def _cases(scale: int) -> Iterator[tuple[str, Operation, Any]]:
    """NumPy's functions pass CuPy's arrays on to CuPy, so each operation serves both sides."""
    random = np.random.default_rng(0)

    def definite(*shape: int) -> Any:
        a = random.random((*shape, shape[-1]))
        return a + a.mT + 2 * shape[-1] * np.eye(shape[-1])

    n = 1024 * scale
    square = definite(n)
    many = definite(1024 * scale**2, 16)
    yield "a @ a", lambda a: a @ a, square
    yield "a @ a", lambda a: a @ a, square.astype(np.float32)
    yield "a @ a", lambda a: a @ a, definite(64 * scale, 128)
    yield "a @ a.T", lambda a: a @ a.T, square
    for matrices in square, many:
        yield "cholesky", lambda a: np.linalg.cholesky(a), matrices
        yield "solve", lambda a: np.linalg.solve(a, a[..., :1]), matrices
        yield "inv", lambda a: np.linalg.inv(a), matrices
    yield "fft", lambda a: np.fft.fft(a), square.astype(complex)
    yield "fft2", lambda a: np.fft.fft2(a), square.astype(complex)
    for field in square, definite(128):
        yield "irfft2(rfft2)", lambda a: np.fft.irfft2(np.fft.rfft2(a)), field


def _milliseconds(operation: Operation, operand: Any, wait: Callable[[], None]) -> float:
    """The median of five calls, after one that is not counted."""

    def call() -> None:
        operation(operand)
        wait()

    time.sleep(0.3)  # The other side's threads spin for a while after their work.
    times = [elapsed(call) for _ in range(6)]
    return 1e3 * statistics.median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["cpu", "cuda"])
    target = parser.parse_args().target
    on_gpu = target == "cuda"
    peer = importlib.import_module("cupy" if on_gpu else "numpy")
    wait = peer.cuda.runtime.deviceSynchronize if on_gpu else lambda: None
    print(f"| operation | operand | Treadle, ms | {peer.__name__}, ms |\n| --- | --- | --- | --- |")
    for name, operation, array in _cases(4 if on_gpu else 1):
        operand = peer.asarray(array)
        compiled = treadle.jit(operation, target=target)
        ours = _milliseconds(compiled, operand, wait)
        theirs = _milliseconds(operation, operand, wait)
        expected = operation(operand)
        result = peer.from_dlpack(compiled(operand))
        if not abs(result - expected).max() <= 1e-4 * abs(expected).max():
            raise SystemExit(f"{name}: the results differ")
        print(f"| `{name}` | {array.dtype} {array.shape} | {ours:.3f} | {theirs:.3f} |", flush=True)


if __name__ == "__main__":
    main()
