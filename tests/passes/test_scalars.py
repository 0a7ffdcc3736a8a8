"""Loops that hand scalars from one iteration to the next, and are parallel all the same."""

import math

import numpy as np
import pytest

import treadle
from agreement import assert_agrees

SIZE = 5003


def by_branch(x, start):
    best = start
    for i in range(len(x)):
        if x[i] > best:
            best = x[i]
    return np.float64(best)


def by_call(x, start):
    best = start
    for value in x:
        best = max(best, value)
    return np.float64(best)


def with_place(x, start):
    best, place = start, -1
    for i in range(len(x)):
        if x[i] > best:
            best, place = x[i], i
    return np.float64(best), place


def time_step(x, start):
    fastest = start
    for i in range(1, len(x)):
        fastest = max(fastest, abs(x[i]), abs(x[i - 1]))
    return np.float64(1 / fastest)


def closest_pair(x, start):
    best, pair = start + 99, (0, 0)
    for i in range(60):
        for j in range(i):
            if abs(x[i] - x[j]) < best:
                best, pair = abs(x[i] - x[j]), (i, j)
    return pair


def clamped(x, start):
    changed = False
    for i in range(len(x)):
        if x[i] > start:
            x[i], changed = start, True
    return changed


def flattened(x, start):
    table, k = np.zeros(len(x) * 7), 0
    for i in range(len(x)):
        for j in range(7):
            table[k] = x[i] * j
            k += 1
    return table, k


def alternating(x, start):
    terms, sign = np.empty_like(x), 1.0
    for i in range(len(x)):
        terms[i] = sign * x[i]
        sign = -sign
    return terms, sign


def around(x, start):
    sides, j = np.empty_like(x), len(x) - 1
    for i in range(len(x)):
        sides[i] = x[i] - x[j]
        j = i
    return sides, j


def counted(x, start):
    i = 3
    while i < len(x):
        x[i] = 2 * x[i]
        i += 2
    return i


REMARKS = {
    by_branch: "is a reduction into 'best'",
    by_call: "is a reduction into 'best'",
    with_place: "searches its pieces side by side",
    time_step: "is a reduction into 'fastest'",
    closest_pair: "searches its pieces side by side",
    clamped: "is a reduction into 'changed'",
    flattened: "has independent iterations",
    alternating: "has independent iterations",
    around: "has independent iterations",
    counted: "has independent iterations",
}


def drawn(values, size=SIZE):
    return np.random.default_rng(size).choice(values, size)


@pytest.mark.parametrize("function", REMARKS)
def test_the_loop_is_parallel_and_right(function, target):
    compiled = treadle.jit(function, target=target)
    assert REMARKS[function] in treadle.jit(function, target="cpu").explain(np.zeros(SIZE), 0.0)
    for size in SIZE, SIZE + 1:
        for values in [-2.0, 1.0, 3.0, 3.5], [math.nan, -1.0, 2.0], [math.nan], [0.0]:
            for start in 0.0, -math.inf, math.nan:
                arguments = (drawn(values, size), start)
                assert_agrees(compiled, lambda a=arguments: (a[0].copy(), a[1]), exact=True)


@pytest.mark.parametrize("function", [by_branch, by_call, with_place])
@pytest.mark.parametrize("first", [0.0, -0.0])
@pytest.mark.parametrize("place", [0, 1, 77, 4000])
def test_of_equal_zeros_the_first_is_kept(function, first, place, target):
    x = np.full(SIZE, -first)
    x[:place] = -1
    x[place] = first
    best = np.ravel(treadle.jit(function, target=target)(x, -5.0))[0]
    assert (best, math.copysign(1, best)) == (0, math.copysign(1, first))


def test_a_maximum_that_forgets_at_a_nan_stays_in_order(target):
    def since_gap(x):
        best = x[0]
        for value in x:
            best = max(value, best)
        return best

    x = np.linspace(9, 0, SIZE)
    x[100] = math.nan
    assert treadle.jit(since_gap, target=target)(x) == x[101]
