"""Filters that test or clamp their indices give NumPy's results at the edges and inside."""

import functools

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from treadle._testing import Stages


def whole_numbers(*shape):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(1, 64, shape).astype(float)


def guarded(a, w):
    out = np.zeros_like(a)
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            for p in range(-1, 2):
                for q in range(len(w)):
                    if 0 <= i + p < a.shape[0] and 0 <= j + 2 - q < a.shape[1]:
                        out[i, j] += a[i + p, j + 2 - q] * w[q]
    return out


def periodic(a, w):
    out = np.empty_like(a)
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            most = 0.0
            for q in range(len(w)):
                most = max(most, a[i, (j + q - 3) % a.shape[1]] - w[q])
            out[i, j] = most
    return out


def convolved(a, w):
    return np.convolve(a[0], w, "same"), np.convolve(w, a[0], "full")


def autocorrelated(a, w):
    return np.correlate(a[0], a[0], "full")


def upper_rows(a, w):
    return np.where(np.arange(len(a))[:, None] * 9 + len(w) < np.arange(a.shape[1]), a, 0).sum(1)


EDGES = "treats its edges apart from its interior"
TRIMMED = "skips the terms that change nothing"


@pytest.mark.parametrize(
    ("function", "remark"),
    [
        (guarded, EDGES),
        (periodic, EDGES),
        (convolved, EDGES),
        (autocorrelated, TRIMMED),
        (upper_rows, TRIMMED),
    ],
)
def test_windows_of_any_size_meet_arrays_of_any_size(function, remark):
    def make_args(rows=20, columns=101, taps=6):
        return whole_numbers(rows, columns), whole_numbers(taps)

    compiled = treadle.jit(function, target="cpu")
    assert remark in compiled.explain(*make_args())
    last = functools.partial(Stages(function, make_args()).interpret, -1)
    assert_agrees(last, make_args, reference=function, exact=True)
    for sizes in (
        (20, 101, 6),
        (21, 300, 7),
        (19, 200, 5),
        (1, 3, 9),
        (2, 8, 7),
        (3, 90, 89),
        (4, 9, 0),
    ):
        assert_agrees(compiled, functools.partial(make_args, *sizes), exact=True)
