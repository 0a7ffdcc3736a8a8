"""What test_ranks.py runs on each rank of a 2x2 job. It prints the checks that it passed."""

import sys

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from cases import programs

MESH = "2x2"
TARGET = sys.argv[1]


def on_mesh(function, **options):
    return treadle.jit(function, mesh=MESH, target=TARGET, **options)


def heat(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


def relax_in_order(u, steps):
    for _ in range(steps):
        for i in range(1, len(u) - 1):
            for j in range(1, u.shape[1]):
                u[i, j] = 0.3 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1])


def plate():
    return np.random.default_rng(0).random((23, 18))


def programs_agree_with_numpy():
    for function, make_args in programs.CASES:
        if function in (programs.gray_scott, programs.kmeans, programs.lennard_jones):
            assert_agrees(on_mesh(function), lambda make=make_args: make("small"))
    assert_agrees(on_mesh(lambda a: a @ a.T), lambda: (plate(),))
    assert_agrees(on_mesh(heat, halo_steps=3), lambda: (plate(), 7), exact=True)
    assert "is a pipeline" in on_mesh(relax_in_order).explain(plate(), 9)


def a_failure_on_one_rank_is_raised_on_all():
    def look_up(table, keys, u):
        for _ in range(3):
            u[1:] = u[:-1] + table[keys[1:]]
        return u.sum()

    def with_key(key):
        keys = np.zeros(400, int)
        keys[390] = key
        return np.arange(5.0), keys, np.ones(400)

    compiled = on_mesh(look_up)
    assert "keys [400]: axis 0 in 4 blocks" in compiled.explain(*with_key(0))
    for _ in range(2):
        with pytest.raises(IndexError, match="index 7 is out of bounds"):
            compiled(*with_key(7))
        assert_agrees(compiled, lambda: with_key(4))


def a_call_that_one_rank_cannot_make_fails_on_all():
    with pytest.raises(TypeError, match="dtype"):
        on_mesh(heat)(plate() if treadle.rank() != 2 else plate().astype(object), 1)


def ranks_must_make_the_same_call():
    double = on_mesh(lambda x, by: x * by)
    with pytest.raises(ValueError, match="different calls"):
        double(np.ones(8 + treadle.rank()), 2.0)
    with pytest.raises(ValueError, match="one value of by on rank 0, and another on rank 1"):
        double(np.ones(8), float(treadle.rank()))
    with pytest.raises(ValueError, match="one value of x"):
        double(np.full(8, float(treadle.rank())), 2.0)
    relax = on_mesh(relax_in_order)
    with pytest.raises(ValueError, match="all ranks must"):
        relax(plate(), 9 + treadle.rank())
    assert_agrees(relax, lambda: (plate(), 9), exact=True)
    written = plate() + treadle.rank()
    np.testing.assert_array_equal(on_mesh(heat)(written, 2), heat(plate(), 2))


def a_mesh_must_match_the_job():
    with pytest.raises(ValueError, match=r"2x3 has 6 ranks, and this job has 4.*mpirun -n 6"):
        treadle.jit(heat, mesh="2x3")(plate(), 1)


def distributed_arrays_stay_in_their_blocks():
    u = treadle.distributed((23, 18), lambda i, j: plate()[i, j], mesh=MESH)
    assert u.local.shape == [(12, 9), (11, 9)][treadle.rank() % 2]
    step = on_mesh(heat)
    view = u.local if treadle.rank() == 1 else None
    for _ in range(3):
        assert step(u, 2) is u
    expected = heat(plate(), 6)
    np.testing.assert_array_equal(u.local if view is None else view, expected[u.index])
    doubled, column, total = on_mesh(lambda u: (2 * u, u[:, 3], np.sort(u[0]).sum()))(u)
    assert isinstance(doubled, treadle.DistributedArray)
    np.testing.assert_array_equal(doubled.numpy(), 2 * expected)
    np.testing.assert_array_equal(column, expected[:, 3])
    assert total == pytest.approx(expected[0].sum())

    def flip_into(a, b):
        a[:] = b[::-1]

    on_mesh(flip_into)(u, u)
    np.testing.assert_array_equal(u.numpy(), expected[::-1])


def an_array_takes_the_blocks_that_a_call_wants_until_a_rank_looks():
    def centre(x, keys):
        x -= x.mean(axis=1, keepdims=True) * np.arange(2.0)[keys][:, None]

    run, keys = on_mesh(centre), np.ones(23, int)
    expected = plate() - plate().mean(axis=1, keepdims=True)
    unseen, seen, failed = (treadle.distributed((23, 18), plate(), mesh=MESH) for _ in range(3))
    index = seen.index if treadle.rank() == 3 else None
    with pytest.raises(IndexError):
        run(failed, np.arange(23) // 22 * 2)
    failed.local[...] = plate()[failed.index]
    for array in (unseen, seen, failed):
        run(array, keys)
        np.testing.assert_allclose(array.numpy(), expected, atol=1e-15)
        np.testing.assert_allclose(array.local, expected[array.index], atol=1e-15)
    assert (unseen.local.shape[1], seen.local.shape[1]) == (18, 9)
    assert index in (None, seen.index)


def ranks_must_agree_on_their_distributed_arrays():
    with pytest.raises(ZeroDivisionError):
        treadle.distributed(8, lambda i: 1 // (treadle.rank() - 2), mesh=MESH)
    with pytest.raises(ValueError, match="different calls"):
        treadle.distributed(8 + treadle.rank(), mesh=MESH)
    made = on_mesh(lambda x: (x + 1, x + 2))(treadle.distributed(400, mesh=MESH))
    given = [treadle.distributed(400, k, mesh=MESH) for k in range(2)]
    for pair in (made, given):
        with pytest.raises(ValueError, match="one value of x on rank 0, and another on rank 1"):
            on_mesh(lambda x: x.sum())(pair[treadle.rank() % 2])
        with pytest.raises(ValueError, match="different calls"):
            pair[treadle.rank() % 2].numpy()


for check in (
    programs_agree_with_numpy,
    a_failure_on_one_rank_is_raised_on_all,
    a_call_that_one_rank_cannot_make_fails_on_all,
    ranks_must_make_the_same_call,
    a_mesh_must_match_the_job,
    an_array_takes_the_blocks_that_a_call_wants_until_a_rank_looks,
    ranks_must_agree_on_their_distributed_arrays,
    distributed_arrays_stay_in_their_blocks,
):
    check()
    print(check.__name__, flush=True)
