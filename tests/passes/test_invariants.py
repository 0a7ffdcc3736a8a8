"""What a loop that may stop early does once, and what it must not do ahead of its turn."""

import numpy as np
import pytest

import treadle
from agreement import assert_agrees


def spread_until_even(load, links, rounds):
    done = 0
    while load.max() > 1 and done < rounds:
        shares = load[links] / 4
        load[:] = np.bincount(links.ravel(), shares.ravel(), len(load))
        done += 1
    return done


def looked_up_late(table, keys, wait):
    total = 0.0
    for step in range(5):
        if step >= wait:
            break
        total += table[keys].sum()
        table *= 0.5
    return total


def redirected(table, keys):
    total = 0.0
    while total < 1e3:
        total += table[keys].sum()
        keys += 1
    return total


def links(*, bad=None):
    chosen = np.arange(120).reshape(40, 3) * 7 % 60
    if bad is not None:
        chosen[17, 1] = bad
    return chosen


CASES = [
    (spread_until_even, lambda: (np.arange(60.0), links(), 9)),
    (spread_until_even, lambda: (np.arange(60.0), links(bad=60), 9)),
    (spread_until_even, lambda: (np.arange(60.0), links(bad=-1), 9)),
    (spread_until_even, lambda: (np.arange(60.0), links(bad=60), 0)),
    (looked_up_late, lambda: (np.arange(60.0), links(), 3)),
    (looked_up_late, lambda: (np.arange(60.0), links(bad=99), 3)),
    (looked_up_late, lambda: (np.arange(60.0), links(bad=99), 0)),
    (redirected, lambda: (np.ones(62), links())),
]


@pytest.mark.parametrize(("function", "make_args"), CASES)
def test_a_loop_raises_for_its_indices_only_when_it_reaches_them(function, make_args, target):
    assert_agrees(treadle.jit(function, target=target), make_args)


@pytest.mark.parametrize(("function", "make_args"), CASES)
def test_indices_are_checked_once_unless_the_loop_changes_them(function, make_args):
    remarks = treadle.jit(function, target="cpu").explain(*make_args())
    assert ("is done once" in remarks) == (function is not redirected)
