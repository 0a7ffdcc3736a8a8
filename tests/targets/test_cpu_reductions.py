"""Whole-array reductions that the CPU joins or stops early."""

import numpy as np
import pytest

import treadle
from agreement import assert_agrees


def summary(a, b):
    return (a * b).sum(), np.abs(a - b[:1]).max(), a.argmax(), (a > b).any(), a[1:].min()


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, np.fliplr])
def test_short_rows_reduce_as_numpy_does(layout):
    compiled = treadle.jit(summary, target="cpu")
    for shape in (700, 5), (901, 7), (500, 9), (30, 11, 6), (31, 12, 5):
        a, b = np.random.default_rng(0).integers(-99, 99, (2, *shape)).astype(float)
        assert_agrees(compiled, lambda a=a, b=b: (layout(a), b), exact=True)


def test_short_rows_fill_vectors():
    explained = treadle.jit(lambda a: a.max(), target="cpu").explain(np.zeros((4000, 10)))
    assert "reduces in vectors" in explained


def searches(a):
    return (a > 0).any(), (a <= 0).all(), np.argmax(a > 0), np.argmax(a)


def test_a_search_finds_the_first_hit_wherever_it_is():
    compiled = treadle.jit(searches, target="cpu")
    assert "stops if its first terms decide it" in compiled.explain(np.zeros(50_000))
    for length in 50_000, 50_001, 1024, 7:
        for first in 0, 1023, 1024, length - 1, length:
            a = np.where(np.arange(length) < first, 0.0, 1.0)
            assert_agrees(compiled, lambda a=a: (a,), exact=True)


@pytest.mark.parametrize("length", [300, 5000, 200_001])
def test_a_histogram_over_uneven_edges(length):
    rng = np.random.default_rng(0)
    edges = np.sort(rng.random(77))
    values = np.concatenate([rng.random(length), edges])
    compiled = treadle.jit(lambda v, e: np.histogram(v, e)[0], target="cpu")
    assert_agrees(compiled, lambda: (values, edges), exact=True)
