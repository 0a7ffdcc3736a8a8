"""Tiling in time gives NumPy's very bits, for any number of steps and any size."""

import functools

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from treadle._testing import Stages


def two_arrays(steps, a, b):
    for _ in range(steps):
        b[1:-1, 1:-1] = 0.25 * (a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1])
        a[1:-1, 1:-1] = 0.25 * (b[1:-1, :-2] + b[1:-1, 2:] + b[2:, 1:-1] + b[:-2, 1:-1])


def lopsided_with_source(steps, u, f):
    for _ in range(steps):
        u[2:-1, 1:-3] = 0.3 * (u[:-3, :-4] + u[3:, 4:] + u[2:-1, 2:-2]) + f[2:-1, 1:-3]


def coupled_with_edges(steps, p, q):
    for t in range(steps):
        p[0, :] = 0.01 * t
        p[1:, :] -= 0.5 * (q[1:, :] - q[:-1, :])
        q[:-1, 1:] -= 0.4 * (p[1:, 1:] - p[:-1, :-1])
        q[:, 0] = q[:, 1]


def through_a_copy(steps, u, f):
    for _ in range(steps):
        old = u.copy()
        flux = old[:, 1:] - old[:, :-1]
        u[1:, 1:-1] = old[:-1, 1:-1] + 0.2 * (flux[1:, 1:] - flux[1:, :-1]) * f[0, 0]
        u[-1, -1] = u[-2, -2]


def swapped(steps, old, new):
    for _ in range(steps):
        new[1:-1, 1:] = 0.4 * (old[2:, 1:] + old[:-2, :-1]) + 0.1 * new[1:-1, 1:]
        old, new = new, old
    return old


def three_in_turn(steps, past, now):
    future = np.zeros_like(now)
    for _ in range(steps):
        future[1:, 1:-1] = 0.5 * (now[:-1, 2:] + now[1:, :-2]) - 0.3 * past[1:, 1:-1]
        past, now, future = now, future, past
    return now


def line(steps, a, b):
    for _ in range(steps):
        b[2:-2] = 0.2 * (a[:-4] + a[1:-3] + a[2:-2] + a[3:-1] + a[4:])
        a[1:] = 0.5 * (b[1:] + b[:-1])
        a[0] = 1.0


def cube(steps, u, f):
    for _ in range(steps):
        u[1:-1, 1:, :-1] = 0.3 * (u[2:, 1:, :-1] + u[:-2, :-1, 1:] + f[1:-1, 1:, 1:])


def periodic(steps, u, f):
    for _ in range(steps):
        u[0, :] = u[-2, :]
        u[1:-1, 1:] = 0.5 * (u[:-2, 1:] + u[2:, :-1]) + f[1:-1, 1:]


def rolled(steps, u, f):
    for _ in range(steps):
        u = 0.3 * (np.roll(u, 1, 0) + np.roll(u, (-1, 2), (0, 1)) + f)
    return u


def rolled_in_place(steps, u, v):
    for t in range(steps):
        u += 0.1 * (np.roll(v, (-2, 1), (0, 1)) - v)
        v -= 0.1 * (u - np.roll(u, 1, 0))
        v[0] = 0.01 * t


def rolled_pair(steps, u, v):
    def around(z):
        return np.roll(z, 1, 0) + np.roll(z, -1, 0) + np.roll(z, 1, 1) + np.roll(z, -1, 1)

    for _ in range(steps):
        both = u * v
        u[:] = 0.2 * (around(u) - both)
        v[:] = 0.2 * (around(v) + both)


def rolled_line(steps, u, f):
    for _ in range(steps):
        u[:] = 0.4 * (np.roll(u, 3) + np.roll(u, -1)) + f


def with_ghosts(steps, u, v):
    for _ in range(steps):
        for z in (u, v):
            z[0, :], z[-1, :] = z[-2, :], z[1, :]
            z[:, 0], z[:, -1] = z[:, -2], z[:, 1]
        u[1:-1, 1:-1] = 0.3 * (u[2:, 1:-1] + u[1:-1, :-2] + v[1:-1, 1:-1])
        v[1:-1, 1:-1] = 0.3 * (v[:-2, 1:-1] + v[1:-1, 2:] + u[1:-1, 1:-1])


PLANES = [two_arrays, lopsided_with_source, coupled_with_edges, through_a_copy]
PLANES += [swapped, three_in_turn]
ROLLED = [rolled, rolled_in_place, rolled_pair]


def arguments(steps, shape, dtype=np.float64):
    random = np.random.default_rng(steps)
    return steps, random.random(shape).astype(dtype), random.random(shape).astype(dtype)


def is_tiled(function, shape, target):
    compiled = treadle.jit(function, target=target, arch="sm_90" if target == "cuda" else None)
    return "+ is tiled in time" in compiled.explain(*arguments(100, shape))


@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_stencils_of_several_shapes_are_tiled(place):
    assert all(is_tiled(function, (500, 600), place) for function in PLANES)
    assert is_tiled(line, (50_000,), place)
    assert is_tiled(cube, (160, 150, 140), place)
    assert all(is_tiled(function, (500, 600), place) for function in ROLLED)
    assert is_tiled(periodic, (500, 60), place)
    assert is_tiled(rolled_line, (50_000,), place)


@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_arrays_in_fortrans_order_are_tiled_and_agree(place):
    def make_args(shape=(40, 70)):
        steps, a, b = arguments(9, shape)
        return steps, a.T, b.T

    assert "+ is tiled in time" in treadle.jit(
        two_arrays, target=place, arch="sm_90" if place == "cuda" else None
    ).explain(*make_args((500, 600)))
    run_on = "cpu" if place == "cpu" else "interpreter-cuda"
    assert_agrees(treadle.jit(two_arrays, target=run_on), make_args, exact=True)


@pytest.mark.parametrize("function", [rolled, with_ghosts])
def test_periodic_stencils_are_tiled_on_a_gpu_and_agree(function, target):
    assert is_tiled(function, (45, 75), "cuda")
    assert_agrees(treadle.jit(function, target=target), lambda: arguments(11, (45, 75)), exact=True)


@pytest.mark.parametrize(
    ("function", "shape"), [*[(each, (7, 70)) for each in PLANES], (line, (300,))]
)
def test_small_arrays_agree_at_each_remainder_of_steps(function, shape, target):
    compiled = treadle.jit(function, target=target)
    for steps in [0, 1, 9, 17]:
        assert_agrees(compiled, lambda steps=steps: arguments(steps, shape), exact=True)


@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        *[(each, [(301, 203), (158, 517), (4, 5), (2, 3), (1001, 6)]) for each in PLANES],
        *[(each, [(301, 203), (640, 77), (5, 4)]) for each in (periodic, rolled, with_ghosts)],
        (rolled_in_place, [(301, 203), (640, 77), (50, 20), (5, 4), (1, 1)]),
        (rolled_pair, [(301, 203), (640, 77), (5, 4)]),
        (rolled_line, [(40_001,), (70_013,), (131,), (3,)]),
        (line, [(40_001,), (70_013,), (3,)]),
        (cube, [(61, 30, 23), (45, 17, 50)]),
    ],
)
def test_arrays_that_many_threads_share_agree_as_their_sizes_change(function, shapes, place):
    compiled = treadle.jit(function, target=place)
    for steps, shape in enumerate(shapes, start=71):
        assert_agrees(compiled, lambda s=steps, shape=shape: arguments(s, shape), exact=True)


@pytest.mark.parametrize("function", [periodic, rolled, rolled_in_place])
def test_the_ends_of_a_ring_are_joined_within_bounds(function):
    assert is_tiled(function, (150, 17), "cpu")
    last = functools.partial(Stages(function, arguments(9, (150, 17))).interpret, -1)
    assert_agrees(last, lambda: arguments(9, (150, 17)), reference=function, exact=True)


def test_float32_and_strided_arrays_agree(target):
    def make_args():
        steps, a, b = arguments(13, (16, 290), np.float32)
        return steps, a[::-2, ::2], b[:8, 5:150]

    assert_agrees(treadle.jit(two_arrays, target=target), make_args, exact=True)
