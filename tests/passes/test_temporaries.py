"""Forwarding, fusion and contraction: what needs memory, and that the results stay NumPy's."""

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from treadle._testing import Stages


def reals(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-2, 2, shape)


def arrays_allocated(function, *args):
    return treadle.jit(function, target="cpu").source(*args).count("api->allocate")


def chain(a, b, out):
    t = a * b + 1
    u = t - a
    out[:] = u * t


def in_place(a, b):
    a += 2 * b
    a[::2] = a[::2] * b[::2]


def shifted(a):
    a[1:] += a[:-1]


def input_changes_first(a):
    t = a * 2
    a[0] = 7.0
    return t + a


def exchange(a, b):
    s = a + b
    d = a - b
    a[:] = s
    b[:] = d


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def costly_and_reused(x, y):
    waves = np.sin(x)
    return waves[:, None] * y


@pytest.mark.parametrize(
    ("function", "shapes", "allocations"),
    [
        (chain, [(5000,)] * 3, 0),
        (in_place, [(5000,)] * 2, 0),
        (shifted, [(5000,)], 1),
        (input_changes_first, [(5000,)], 2),
        (exchange, [(5000,)] * 2, 0),
        (softmax, [(40, 70)], 1),
        (costly_and_reused, [(2000,), (3,)], 2),
    ],
)
def test_only_what_must_be_stored_is(function, shapes, allocations, target):
    def make_args():
        return tuple(reals(*shape, seed=i) for i, shape in enumerate(shapes))

    assert arrays_allocated(function, *make_args()) == allocations
    assert_agrees(treadle.jit(function, target=target), make_args)


def test_an_assignment_keeps_its_temporary_when_arguments_overlap(target):
    def make_args():
        base = reals(5001)
        return base[1:], base[:-1]

    assert arrays_allocated(in_place, *make_args()) > 0
    assert_agrees(treadle.jit(in_place, target=target), make_args, exact=True)


def test_an_array_that_is_overwritten_whole_is_not_sent_to_the_gpu():
    def halves(a, whole, part):
        whole[:] = a
        part[1:] = a[1:]

    source = treadle.jit(halves).source(reals(9), reals(9), reals(9), arch="sm_90")
    assert "{TR_READS, TR_WRITES, TR_READS | TR_WRITES}" in source.host


def test_explain_says_why_a_temporary_stays():
    report = treadle.jit(shifted, target="cpu").explain(reals(100))
    assert "made from elements that its reader overwrites" in report


def test_a_transposed_argument_is_walked_in_memory_order():
    def scale(a):
        a *= 2.0

    stages = Stages(scale, (reals(30, 500).T,))
    (line,) = [line for line in stages.text(-1).splitlines() if "simd" in line]
    assert "500" in line


def test_the_named_parts_of_an_update_share_one_temporary(target):
    def relax(p):
        across = p[1:-1, :-2] + p[1:-1, 2:]
        down = p[:-2, 1:-1] + p[2:, 1:-1]
        slant = p[:-2, :-2] + p[2:, 2:]
        p[1:-1, 1:-1] = (across + down + slant) / 6

    assert arrays_allocated(relax, reals(90, 90)) == 1
    assert_agrees(treadle.jit(relax, target=target), lambda: (reals(30, 31),), exact=True)
