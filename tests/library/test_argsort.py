"""The host's argsort is stable for every kind of key."""

import numpy as np
import pytest

import treadle

RANDOM = np.random.default_rng(0)


@treadle.jit(target="cpu")
def order(a, axis):
    return np.argsort(a, axis)


def assert_stable(a, axis=0):
    np.testing.assert_array_equal(order(a, axis), np.argsort(a, axis, stable=True))


@pytest.mark.parametrize(
    "dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
)
def test_keys_of_any_bits(dtype):
    some = RANDOM.integers(0, 256, 700 * 8, np.uint8).view(dtype)
    assert_stable(RANDOM.choice(some, 3000))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c16"])
def test_zeros_tie_and_nans_come_last(dtype):
    special = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1, -1], dtype)
    assert_stable(RANDOM.choice(special, 500))


def test_keys_that_differ_only_in_their_last_bits():
    assert_stable(RANDOM.choice([-(2**63), 0, 2**63 - 99], 5000) + RANDOM.integers(0, 99, 5000))


@pytest.mark.parametrize("shape", [(50, 70), (1, 30), (30, 0), (9, 20000)])
def test_truth_values_and_strided_lines(shape):
    a = RANDOM.random(shape)
    assert_stable(a < 0.5, 1)
    assert_stable(a[::-1, ::2], 0)
