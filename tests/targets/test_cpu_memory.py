"""The CPU's schedule keeps no more arrays than it needs, and gives NumPy's results."""

import functools

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from treadle._testing import Stages

IN_PLACE = "computes its triangle of products where the result lies"


def whole_numbers(*shape):
    return np.random.default_rng(shape).integers(-9, 9, shape).astype(np.float64)


def check(function, make_args):
    """Compiled, and in the interpreter, which finds races and uses of freed memory."""
    last = functools.partial(Stages(function, make_args()).interpret, -1)
    for compiled in (treadle.jit(function, target="cpu"), last):
        assert_agrees(compiled, make_args, reference=function, exact=True)


def gram(a):
    return a.T @ a


def scaled_gram(a):
    return (a.T @ a) / 4


def by_rows(a):
    n = a.shape[1]
    c = np.zeros((n, n))
    for i in range(n):
        c[i:, i] = c[i, i:] = a[:, i] @ a[:, i:] / 4
    return c


def beside_the_diagonal(a):
    n = a.shape[1]
    c = np.eye(n)
    for i in range(n - 1):
        c[i + 1 :, i] = c[i, i + 1 :] = a[:, i] @ a[:, i + 1 :]
    return c


def one_half(a):
    n = a.shape[1]
    c = np.full((n + 2, n + 1), 7.0)
    for i in range(n):
        for j in range(i + 1):
            c[i + 2, j] = a[:, i] @ a[:, j]
    return c


@pytest.mark.parametrize("function", [gram, scaled_gram, by_rows, beside_the_diagonal, one_half])
def test_a_symmetric_product_needs_one_matrix(function):
    compiled = treadle.jit(function, target="cpu")
    assert IN_PLACE in compiled.explain(whole_numbers(23, 37))
    check(function, lambda: (whole_numbers(23, 37),))
    for shape in [(23, 37), (40, 171), (9, 1), (0, 5), (7, 2)]:
        assert_agrees(compiled, lambda shape=shape: (whole_numbers(*shape),), exact=True)


def onto_earlier_values(a):
    c = a[:1].T * a[1:2]
    for i in range(len(c) - 1):
        c[i, i + 1 :] = a[:, i] @ a[:, i + 1 :]
    return c


def over_the_next_row(a):
    n = a.shape[1]
    c = np.zeros((n + 1, n))
    for i in range(n):
        c[i + 1, i:] = c[i, i:] = a[:, i] @ a[:, i:]
    return c


@pytest.mark.parametrize("function", [onto_earlier_values, over_the_next_row])
def test_a_triangle_overwrites_nothing_that_is_still_needed(function):
    check(function, lambda: (whole_numbers(23, 37),))


def survivors(x, returns_them):
    rows = np.stack([x, x + 1], axis=1)
    total = 0.0
    for limit in range(-9, 7, 3):
        alive = x > limit
        x, rows = x[alive], rows[alive] + 1
        total += rows.sum()
    return (total, x) if returns_them else (total, x.copy())


@pytest.mark.parametrize("returns_them", [False, True])
def test_arrays_that_shrink_in_a_loop_agree(returns_them):
    def function(x):
        return survivors(x, returns_them)

    check(function, lambda: (whole_numbers(300),))
    assert_agrees(treadle.jit(function, target="cpu"), lambda: (whole_numbers(50_001),), exact=True)


def test_only_arrays_that_are_not_returned_keep_their_room():
    def rooms(returns_them):
        def function(x):
            return survivors(x, returns_them)

        return Stages(function, (whole_numbers(300),)).text(-1).count("= max(longest")

    assert 0 < rooms(True) < rooms(False)


def test_a_thin_product_with_more_runs_than_pieces_is_whole():
    weights, signal = whole_numbers(7, 2900), whole_numbers(12_000)
    windows = np.lib.stride_tricks.sliding_window_view(signal, 9101)
    compiled = treadle.jit(lambda a, b: a @ b, target="cpu")
    assert "in one pass over" in compiled.explain(weights, windows)
    expected = [np.correlate(signal, row) for row in weights]
    np.testing.assert_array_equal(compiled(weights, windows), expected)
