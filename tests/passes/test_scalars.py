"""Loops that hand scalars from one iteration to the next, and are parallel all the same."""

import math
import re

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from treadle._testing import Stages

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


def alternating_integers(x, start):
    terms, sign, weight = np.empty_like(x), 1, 0.5
    for i in range(len(x)):
        terms[i] = sign * x[i] + weight
        sign = -sign
        weight *= -1
    return terms, sign, weight


def steepest(x, start):
    previous, top, is_sorted = x[0], np.float64(start), True
    for i in range(len(x)):
        top = max(top, abs(x[i] - previous))
        if x[i] < previous:
            is_sorted = False
        previous = x[i]
    return top, is_sorted


REMARKS = {
    alternating_integers: "has independent iterations",
    steepest: "is a reduction",
    by_branch: "is a reduction into 'best'",
    by_call: "is a reduction into 'best'",
    with_place: "search side by side",
    time_step: "is a reduction into 'fastest'",
    closest_pair: "search side by side",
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


def upwards(x, i):
    while i < len(x):
        x[i] = 1
        i += 1


def downwards(x, i):
    while i >= 0:
        x[i] = 1
        i -= 1


def stepping(x, k):
    for _ in range(len(x)):
        x[k] = 1
        k += 1


@pytest.mark.parametrize("function", [upwards, downwards, stepping])
@pytest.mark.parametrize("start", [-(2**63), -(2**62), -5, 0, 7, 2**62, 2**63 - 1])
def test_a_counter_may_start_anywhere(function, start, target):
    assert_agrees(treadle.jit(function, target=target), lambda: (np.zeros(100), start))


def best_subset(weights, count):
    best, at = -1.0, -1
    for subset in range(count):
        total = 0.0
        for j in range(len(weights)):
            total += weights[j] * ((subset >> j) & 1)
        if total > best:
            best, at = total, subset
    return at


def test_a_search_with_more_iterations_than_pieces():
    weights = np.array([1.0, -1, 2, -2, 3, 0, 1, -1, 0, 2, -3, 1, 1, 0, -1, 2, 0, 4])
    compiled = treadle.jit(best_subset, target="cpu")
    assert compiled(weights, 2**18 - 5) == sum(1 << j for j in np.flatnonzero(weights > 0))


def test_a_search_keeps_no_value_for_each_iteration():
    planned = Stages(lambda weights: best_subset(weights, 2**30), (np.ones(30),)).text(-1)
    assert max(map(int, re.findall(r"host \w+\[(\d+)\]", planned))) == 2**16
