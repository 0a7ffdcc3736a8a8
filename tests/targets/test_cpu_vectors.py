"""Loops that `explain` calls vectorised are so in gcc's hands too, and keep NumPy's results."""

import numpy as np
import pytest

import treadle
from agreement import assert_agrees


def masked_twice(a, b, k):
    a[(b > 50) & (a == 0)] = k
    a[(b < 20) & (a == 0)] = k + 1


def weighted_by_mask(a, b, k):
    hot = b > k
    a[:] = a * hot + ~hot * 2.0


def in_cells(a, b, k):
    a[:] = b.astype(np.int32) // np.int32(k)


def in_runs(a, b, k):
    for i in range(len(b) - 2):
        a[i] = b[i] > k and (b[i + 1] < 50 or b[i + 2] > 70)


@pytest.mark.parametrize("function", [masked_twice, weighted_by_mask, in_cells, in_runs])
def test_gcc_vectorises(function, tmp_path, monkeypatch):
    report = tmp_path / "report.txt"
    monkeypatch.setenv("CC", f"gcc -fopt-info-vec-optimized={report}")
    compiled = treadle.jit(function, target="cpu")
    assert_agrees(compiled, lambda: (np.arange(4096.0) % 3, np.arange(4096.0) % 99, 7), exact=True)
    assert "loop vectorized" in report.read_text()


def runs(a, b):
    long = short = 0
    for i in range(len(a) - 2):
        if a[i] and b[i]:
            short += 1
            if a[i + 1] and not b[i + 2]:
                long += 1
        elif b[i + 1]:
            short -= 1
    return long, short


def guarded(a, b):
    count = 0
    for i in range(len(a)):
        if i + 9 < len(b) and b[i + 9] and a[i]:
            count += 1
    return count


@pytest.mark.parametrize("function", [runs, guarded])
def test_nested_branches_keep_their_meaning(function, target):
    def make_args():
        return tuple(np.random.default_rng(0).random((2, 3001)) < 0.5)

    assert_agrees(treadle.jit(function, target=target), make_args, exact=True)


def in_rows(a, p, q):
    for i in range(a.shape[1]):
        a[p, i, 0] += 1
        a[q, i, 0] += 1
        a[p, i, 1] += 2
        a[q, i, 1] += 2


def at_rows(a, p, q):
    np.add.at(a, np.array([p, 0, q]), 1)


@pytest.mark.parametrize("dtype", ["u1", "f8"])
@pytest.mark.parametrize("function", [in_rows, at_rows])
def test_no_update_is_lost_where_rows_of_records_coincide(function, dtype):
    compiled = treadle.jit(function, target="cpu")
    assert_agrees(compiled, lambda: (np.zeros((2, 64, 2), dtype), 1, 1), exact=True)


def divisions(a, b):
    return a // b, a % b, np.fmod(a, b)


def hard_integers(dtype):
    """Those around each power of two and the type's ends, and some of every length."""
    limits = np.iinfo(dtype)
    near = {sign * 2**k + d for sign in (1, -1) for k in range(64) for d in (-2, -1, 0, 1, 2)}
    bits = np.random.default_rng(0).integers(-(2**63), 2**63, 256) >> np.arange(256) % 64
    return np.array(
        [x for x in sorted(near | set(bits.tolist())) if limits.min <= x <= limits.max], dtype
    )


@pytest.mark.parametrize("fastmath", [False, True])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "u4", "i8", "u8"])
def test_integers_divide_exactly_in_lanes(dtype, fastmath):
    values = hard_integers(dtype)
    a, b = (x.ravel() for x in np.meshgrid(values, values))
    compiled = treadle.jit(divisions, target="cpu", fastmath=fastmath)
    with np.errstate(all="ignore"):
        # Multiples of the divisor and their neighbours are where an estimate may round wrongly.
        for dividends in a, a // b * b, a // b * b - 1, a // b * b + 1:
            np.testing.assert_array_equal(compiled(dividends, b), divisions(dividends, b))


@pytest.mark.parametrize("fastmath", [False, True])
@pytest.mark.parametrize("dtype", ["i4", "u4", "i8"])
def test_multiples_of_one_divisor_divide_exactly(dtype, fastmath):
    def shared(a, b):
        return a // b, (a + b) % b, np.fmod(a - b, b)

    compiled = treadle.jit(shared, target="cpu", fastmath=fastmath)
    for divisor in np.arange(1, 200, dtype=dtype):
        a = np.arange(-500, 500).astype(dtype) * divisor
        np.testing.assert_array_equal(compiled(a, divisor), shared(a, divisor))
