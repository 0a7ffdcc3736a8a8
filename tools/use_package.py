"""Calls, exports and simulates a function, as NumPy must agree. Given a mesh, calls it on that."""

import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

import treadle
from treadle._testing import gpu_absence

Plate = NDArray[np.float64]


def energy(u: Plate, steps: int) -> Any:
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return (u * u).sum()


def settle(u: Plate) -> Any:
    """Needs a library: OpenBLAS, or cuBLAS and cuSOLVER."""
    return np.linalg.solve(u @ u.T + np.eye(len(u)), u)


class Array(ctypes.Structure):
    """An exported header's treadle_float64_2d."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("shape", ctypes.c_int64 * 2),
        ("strides", ctypes.c_int64 * 2),
        ("on_device", ctypes.c_int),
        ("memory", ctypes.c_void_p),
    )


def exported(u: Plate, steps: int, target: str) -> float:
    path = f"./libenergy_{target}.so"
    treadle.jit(energy, target=target).export(u, steps, path=path)
    call = ctypes.CDLL(path)[f"energy_{target}_call"]
    result = ctypes.c_double()
    if status := call(Array(u.ctypes.data, u.shape), ctypes.c_int64(steps), ctypes.byref(result)):
        sys.exit(f"the exported function returned {status}")
    return result.value


def check(what: str, result: Plate | float, expected: Plate | float) -> None:
    np.testing.assert_allclose(result, expected, rtol=1e-9, atol=1e-12, err_msg=what)
    print(what, "agrees with NumPy")


def main() -> None:
    u = np.random.default_rng(0).random((200, 200))
    expected = energy(u.copy(), 10)
    if len(sys.argv) > 1:
        on_mesh = treadle.jit(energy, mesh=sys.argv[1])
        check(f"rank {treadle.rank()}", on_mesh(u, 10), expected)
        return
    for target in ["cpu"] if gpu_absence() else ["cpu", "cuda"]:
        check(f"{target}: a stencil", treadle.jit(energy, target=target)(u.copy(), 10), expected)
        check(f"{target}: a solve", treadle.jit(settle, target=target)(u), settle(u))
        check(f"{target}: an export", exported(u.copy(), 10, target), expected)
    report = treadle.simulate(energy, mesh="2x2")(u, 10)
    check(f"a simulation of {report.cycles} cycles", report.result, expected)


if __name__ == "__main__":
    main()
