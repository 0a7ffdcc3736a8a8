"""Which loops become parallel, and what becomes of their checks."""

import numpy as np
import pytest

import treadle
from agreement import assert_agrees


def reals(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-2, 2, shape)


def independent(a, b, n):
    for i in range(1, n - 1):
        b[i] = a[i - 1] + a[i + 1]


def even_from_odd(a, b, n):
    for i in range(n // 2):
        a[2 * i] = a[2 * i + 1] * b[i]


def recurrence(a, b, n):
    for i in range(1, n):
        a[i] += 0.5 * a[i - 1] * b[i]


def total(a, b, n):
    s = 0.0
    for i in range(n):
        if a[i] > 0:
            s += a[i] * b[i]
    return s


def count(a, b, n):
    votes = 0
    for i in range(n):
        for j in range(i):
            if a[i] > b[j]:
                votes += 1
            elif a[j] > 0:
                votes -= 2
    return votes


def numbering(a, b, n):
    k = 0
    for i in range(n):
        if a[i] > 0:
            k += 1
        b[i] = k


def running_total(a, b, n):
    s = 0.0
    for i in range(n):
        s += a[i]
        b[i] = s


def search(a, b, n):
    for i in range(n):
        if a[i] > 1.9:
            break
        b[i] = 0.0


@pytest.mark.parametrize(
    ("function", "remark"),
    [
        (independent, "has independent iterations"),
        (even_from_odd, "has independent iterations"),
        (recurrence, "one may use an element that another writes"),
        (total, "is a reduction into 's'"),
        (count, "is a reduction into 'votes'"),
        (numbering, "each hands 'k' to the next"),
        (running_total, "each hands 's' to the next"),
        (search, "it may end early"),
    ],
)
def test_a_loop_is_parallel_exactly_when_its_iterations_are_independent(function, remark, target):
    def make_args():
        return reals(301), reals(301, seed=1), 301

    assert remark in treadle.jit(function, target="cpu").explain(*make_args())
    assert_agrees(treadle.jit(function, target=target), make_args)


def strided(a, start, stop):
    for i in range(start, stop):
        a[3 * i - 7] = 1.0


@pytest.mark.parametrize(("start", "stop"), [(0, 9), (0, 10), (0, 50), (-5, 3), (-4, 3), (40, 40)])
def test_a_check_made_ahead_of_its_loop_names_the_first_index_that_fails(start, stop, target):
    def message(function):
        try:
            function(np.zeros(20), start, stop)
        except IndexError as error:
            return str(error).splitlines()[0]
        return None

    assert message(treadle.jit(strided, target=target)) == message(strided)


def test_a_loop_that_never_runs_raises_nothing(target):
    def nest(a, n, m):
        for i in range(n):
            for j in range(m):
                a[i, j] = i + j

    compiled = treadle.jit(nest, target=target)
    for n, m in [(3, 4), (100, 0), (0, 100), (4, 4), (3, 5)]:
        assert_agrees(compiled, lambda n=n, m=m: (np.zeros((3, 4)), n, m))


def poisson(rate, count):
    p = np.exp(-rate)
    for k in range(1, count + 1):
        p *= rate / k
    return p


def test_a_product_of_floats_does_not_overflow_on_its_way(target):
    assert_agrees(treadle.jit(poisson, target=target), lambda: (720.0, 720))
    whole = treadle.jit(lambda a: (a.prod(), np.cumprod(a)), target=target)
    assert_agrees(whole, lambda: (np.arange(4000.0).reshape(40, 100),), exact=True)


def test_of_two_assertions_the_one_that_fails_first_is_raised(target):
    def scan(a, n):
        for i in range(n):
            assert a[0] > i, "too small"
            assert i < 50, "too long"

    with pytest.raises(AssertionError, match="too small"):
        treadle.jit(scan, target=target)(np.full(1, 9), 100)


def test_a_bound_near_the_largest_integer_is_not_taken_for_a_small_one(target):
    def count(n, bound):
        for i in range(n):
            assert i - 5 < bound
        return n

    assert treadle.jit(count, target=target)(10, 2**63 - 1) == 10


@pytest.mark.parametrize(
    ("start", "stop", "step"), [(0, 2**63 - 1, 2), (9, 1 - 2**63, -3), (5, 5, 2**62)]
)
def test_a_range_may_end_near_the_largest_integer(start, stop, step, target):
    def third(start, stop, step):
        for seen, i in enumerate(range(start, stop, step)):
            if seen == 2:
                return i
        return -1

    assert treadle.jit(third, target=target)(start, stop, step) == third(start, stop, step)
