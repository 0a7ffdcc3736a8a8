"""Loops that call `math` run in vectors, and still raise what Python raises."""

import functools
import math

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from treadle._testing import Stages


def roots(x):
    for i in range(len(x)):
        x[i] = math.sqrt(x[i])


def log_sum(x):
    total = 0.0
    for i in range(len(x)):
        total += math.log(x[i])
    return total


def pairs(x):
    out = np.empty((3, len(x)))
    for i in range(3):
        for j in range(len(x)):
            out[i, j] = math.exp(x[j] + i)
    return out


def two_exceptions(x):
    out = np.empty_like(x)
    for i in range(len(x)):
        if x[i] > 0.5:
            out[i] = math.exp(x[i])
        else:
            out[i] = math.log(x[i])
    return out


def spoilt(length, **places):
    x = np.linspace(0.1, 1, length)
    for value, place in places.items():
        x[place] = {"negative": -1, "huge": 1e4, "nan": np.nan}[value]
    return (x,)


@pytest.mark.parametrize("function", [roots, log_sum, pairs, two_exceptions])
def test_the_first_bad_element_decides_the_exception(function):
    compiled = treadle.jit(function, target="cpu")
    explained = compiled.explain(*spoilt(1000))
    assert "reduces in vectors" in explained
    # Checks of two types are made in a pass ahead of the loop.
    assert ("raises its exceptions at its end" in explained) == (function is not two_exceptions)
    last = functools.partial(Stages(function, spoilt(1000)).interpret, -1)
    for places in {}, {"nan": 3}, {"negative": 70, "huge": -1}, {"huge": 0, "negative": -2}:
        assert_agrees(last, functools.partial(spoilt, 1000, **places), reference=function)
        for length in 1000, 90, 40_001:
            assert_agrees(compiled, functools.partial(spoilt, length, **places))


def test_an_element_that_raises_keeps_its_value():
    (x,) = spoilt(1000, negative=500)
    with pytest.raises(ValueError, match="math domain error") as raised:
        treadle.jit(roots, target="cpu")(x)
    assert x[500] == -1
    assert "math.sqrt(x[i])" in raised.exconly() + "".join(getattr(raised.value, "__notes__", []))
