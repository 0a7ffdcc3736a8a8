"""Large arrays that each step of a loop updates from a row and a column of their own."""

import numpy as np
import pytest

import treadle
from agreement import assert_agrees

on_both = pytest.mark.parametrize("target", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])


def reals(*shape):
    return np.random.default_rng(0).uniform(0.5, 1.5, shape)


def is_delayed(function, args, target):
    remarks = treadle.jit(function).explain(*args, target=target, arch="sm_90")
    return "once for every 32 steps" in remarks


def relaxed_by_rows(d):
    for k in range(len(d)):
        for i in range(len(d)):
            d[i] = np.minimum(d[i], d[i, k] + d[k])


def shortest_paths(length):
    for k in range(len(length)):
        length[:] = np.minimum(length, length[:, k, None] + length[k])


def paths_by_some(length, stops):
    for k in range(stops):
        toll = length[k, k] * 0.5
        length[:] = np.minimum(length, length[:, k, None] + toll + length[k])


def eliminated_in_part(a, steps):
    for k in range(steps):
        a[k + 1 :, k:] -= np.outer(a[k + 1 :, k] / a[k, k], a[k, k:])


@pytest.mark.parametrize(
    ("function", "make_args"),
    [
        (shortest_paths, lambda: (reals(520, 520) ** 9,)),
        (relaxed_by_rows, lambda: (reals(520, 520) ** 9,)),
        (paths_by_some, lambda: (reals(520, 520) ** 9, 45)),
        (eliminated_in_part, lambda: (reals(600, 600) + 600 * np.eye(600), 77)),
    ],
)
@on_both
def test_updates_by_a_pivot_wait_for_each_other_and_keep_their_bits(function, make_args, target):
    assert is_delayed(function, make_args(), target)
    assert_agrees(treadle.jit(function, target=target), make_args, exact=True)


def mixed_by_elements(d):
    for k in range(70):
        for i in range(len(d)):
            for j in range(len(d)):
                d[i, j] ^= d[i, k] + 3 * d[k, j]


def mixed_by_halves_of_rows(d):
    for k in range(70):
        for i in range(len(d)):
            for half in (slice(k + 1), slice(k + 1, None)):
                d[i, half] ^= d[i, k] + 3 * d[k, half]


@on_both
def test_elements_after_a_pivot_see_its_new_value_and_those_before_it_the_old(target):
    def make_args():
        return ((1e6 * reals(521, 521)).astype(np.int64),)

    assert is_delayed(mixed_by_elements, make_args(), target)
    compiled = treadle.jit(mixed_by_elements, target=target)
    assert_agrees(compiled, make_args, reference=mixed_by_halves_of_rows)


@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_the_pass_that_catches_up_keeps_its_tiles(place):
    remarks = treadle.jit(shortest_paths).explain(
        np.empty((2500, 2500), np.int32), target=place, arch="sm_90"
    )
    assert "tiles of" in remarks
