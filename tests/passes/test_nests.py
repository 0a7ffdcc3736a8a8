"""Nests of loops: what is cut, turned inside out or slanted, and where it runs on a GPU."""

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from treadle._testing import Stages


def reals(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 1.5, shape)


def dominant(n):
    return reals(n, n) + n * np.eye(n)


def explained(function, args, target="cuda"):
    return treadle.jit(function).explain(*args, target=target, arch="sm_90")


def both_ways(a, x, rows, columns):
    for i in range(a.shape[0]):
        rows[i] = 0.0
        for j in range(a.shape[1]):
            columns[j] += a[i, j] * x[i]
            rows[i] += a[i, j]


def smoothed_and_squared(x, y):
    for i in range(1, len(x)):
        x[i] = 0.5 * (x[i] + x[i - 1])
        y[i] = x[i] * x[i]


def fed_back(x, y):
    for i in range(1, len(x)):
        x[i] = 0.5 * y[i - 1]
        y[i] = x[i] + 1


def into_a_term(x, n):
    for i in range(n):
        x[3] += x[i]


def into_a_missing_element(x, n):
    for i in range(n):
        x[n + 20] += i


def thomas(lower, diagonal, upper, d):
    n = d.shape[1]
    for k in range(1, n):
        w = lower[:, k] / diagonal[:, k - 1]
        diagonal[:, k] -= w * upper[:, k - 1]
        d[:, k] -= w * d[:, k - 1]
    d[:, -1] /= diagonal[:, -1]
    for k in range(n - 2, -1, -1):
        d[:, k] = (d[:, k] - upper[:, k] * d[:, k + 1]) / diagonal[:, k]


def drifting(a):
    for k in range(1, a.shape[0]):
        a[k, 1:] += a[k - 1, :-1]


def halved_until_small(x, count, steps):
    for step in range(steps):
        large = x > 0.01
        count[large] = step
        x[large] = x[large] * 0.6


def thresholds_that_fall(x, count, steps):
    for step in range(steps):
        large = x > 2 - 0.2 * step
        x[large] = x[large] * 0.5


def edit_distance(a, b, table):
    for i in range(1, len(a) + 1):
        table[i, 0] = i
        for j in range(1, len(b) + 1):
            change = table[i - 1, j - 1] + (a[i - 1] != b[j - 1])
            table[i, j] = min(change, table[i - 1, j] + 1, table[i, j - 1] + 1)
    return table[-1, -1]


def words(m=40, n=57):
    rng = np.random.default_rng(1)
    return rng.integers(0, 4, m), rng.integers(0, 4, n), np.tile(np.arange(n + 1), (m + 1, 1))


def box_in_place(u):
    for i in range(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            u[i, j] = (u[i - 1, j + 1] + u[i, j - 1] + u[i + 1, j - 1] + u[i, j + 1]) / 4


def factorised(a):
    for row in range(len(a)):
        for column in range(row):
            a[row, column] = (a[row, column] - a[row, :column] @ a[:column, column]) / a[
                column, column
            ]
        for column in range(row, len(a)):
            a[row, column] -= a[row, :row] @ a[:row, column]


def matrix_chain(sizes, cost):
    n = len(sizes) - 1
    for i in range(n - 2, -1, -1):
        for j in range(i + 1, n):
            cost[i, j] = 10**9
            for k in range(i, j):
                split = cost[i, k] + cost[k + 1, j] + sizes[i] * sizes[k + 1] * sizes[j + 1]
                cost[i, j] = min(cost[i, j], split)


def chain(n=30):
    return np.random.default_rng(2).integers(1, 50, n + 1), np.zeros((n, n), np.int64)


def relaxed_until_still(u, tolerance):
    steps = 0
    while True:
        new = 0.5 * (u[:-2] + u[2:]) * 0.1
        change = np.abs(new - u[1:-1]).max()
        u[1:-1] = new
        steps += 1
        if change < tolerance:
            break
    return steps, change


def walked(values, links, steps):
    total = 0.0
    for _ in range(steps):
        values[:] = values[links] * 0.5
        total += values.sum()
        links += 1
    return total


def orthogonalised(a):
    for k in range(a.shape[0]):
        a[k] /= np.sqrt(a[k] @ a[k])
        for j in range(k + 1, a.shape[0]):
            a[j] -= (a[k] @ a[j]) * a[k]


def eliminated(a):
    for k in range(len(a) - 1):
        a[k + 1 :] -= np.outer(a[k + 1 :, k] / a[k, k], a[k])


def forward(lower, b):
    x = np.empty_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


def backward_by_columns(a, x):
    for i in reversed(range(len(x))):
        for j in range(i + 1, len(x)):
            x[i] -= x[j] * a[j, i]
        x[i] /= a[i, i]


def forward_with_ones(a, x, first):
    for i in range(first, len(x)):
        rest = 2 * x[i, 1]
        for j in range(first, i):
            rest -= a[i, j] * x[j, 1]
        x[i, 1] = rest


def forward_but_for_one(lower, x):
    for i in range(1, len(x)):
        x[i] = (x[i] - lower[i, : i - 1] @ x[: i - 1]) / lower[i, i]


def paths_by_elements(d):
    for k in range(len(d)):
        for i in range(len(d)):
            for j in range(len(d)):
                if d[i, k] + d[k, j] < d[i, j]:
                    d[i, j] = d[i, k] + d[k, j]


def paths_by_rows(d):
    for k in range(len(d)):
        for i in range(len(d)):
            d[i] = np.minimum(d[i], d[i, k] + d[k])


def scaled_by_the_fifth(x):
    for i in range(20):
        x[i] /= x[4]


def weighted_rows(a, x):
    total = np.zeros(a.shape[1])
    for row in a:
        total += (row @ x) * row
    return total


def recurrent(states, weights, inputs):
    for given in inputs:
        states[:] = np.tanh(states @ weights + given)


def shares(x, out, picks):
    for i in range(len(out)):
        out[i] = out[i - 1] + (np.sqrt(x) * i).max() / x.sum() + (out[picks] * x).min()


def picked_sums(a, picks, out):
    for i in range(len(out)):
        out[i] = a[i, picks].sum()


def shuffled_columns(a, b, orders):
    for order in orders:
        a[:] = 0.5 * a + b[:, order]


def looked_up(a, table, picks):
    for pick in picks:
        a[:] = 0.5 * a + table[pick]


def last_is_far(*shape):
    picks = np.zeros(shape, int)
    picks[-1, -1] = 10**12
    return picks


def knapsack(weights, values, best):
    for weight, value in zip(weights, values):  # noqa: B905
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)


def half_nan(a):
    return np.where(np.tri(len(a), dtype=bool), a, np.nan)


NESTS = [
    (shares, lambda: (reals(50), reals(9), np.arange(50) % 9), "is done once"),
    (shares, lambda: (reals(50), reals(9), np.arange(50)), "is done once"),
    (shares, lambda: (reals(50), reals(0), np.arange(50)), "runs on cuda"),
    (picked_sums, lambda: (reals(8, 40), np.arange(40)[::-1], reals(8)), "is done once"),
    (picked_sums, lambda: (reals(8, 40), np.arange(40) ** 7, reals(8)), "is done once"),
    (picked_sums, lambda: (reals(8, 40), np.arange(40) ** 7, reals(0)), "runs on cuda"),
    (shuffled_columns, lambda: (reals(130, 130), reals(130, 130), last_is_far(2, 130)), "whole in"),
    (looked_up, lambda: (reals(130), reals(9), last_is_far(3, 130)), "each line"),
    (knapsack, lambda: (np.array([3, 7, 40, 1, 99]), reals(5), np.zeros(41)), "runs whole in"),
    (knapsack, lambda: (np.array([3, 0]), reals(2), np.zeros(41)), "runs whole in"),
    (recurrent, lambda: (reals(20, 40), reals(40, 40) / 40, reals(5, 40)), "runs whole in"),
    (paths_by_elements, lambda: (reals(9, 9) - 0.7,), "once its pivot is set aside"),
    (paths_by_rows, lambda: (reals(9, 9) - 0.7,), "once its pivot is set aside"),
    (scaled_by_the_fifth, lambda: (reals(20),), "once its pivot is set aside"),
    (weighted_rows, lambda: (reals(20, 50), reals(50)), "has its reductions done ahead"),
    (forward, lambda: (half_nan(dominant(130)), reals(130)), "is a triangular solve"),
    (backward_by_columns, lambda: (half_nan(dominant(130)), reals(130)), "is a triangular solve"),
    (forward_with_ones, lambda: (reals(140, 140) / 140, reals(140, 2), 3), "is a triangular solve"),
    (forward_but_for_one, lambda: (dominant(130), reals(130)), "runs whole in"),
    (both_ways, lambda: (reals(40, 33), reals(40), reals(40), reals(33)), "is a reduction"),
    (smoothed_and_squared, lambda: (reals(99), reals(99)), "gets a parallel loop of its own"),
    (fed_back, lambda: (reals(99), reals(99)), "runs its iterations in order"),
    (into_a_term, lambda: (reals(9), 9), "runs its iterations in order"),
    (into_a_missing_element, lambda: (reals(9), 0), "is a reduction"),
    (into_a_missing_element, lambda: (reals(9), 2), "is a reduction"),
    (thomas, lambda: tuple(reals(37, 20, seed=k) + 4 * (k == 1) for k in range(4)), "each line"),
    (drifting, lambda: (reals(20, 50),), "runs whole in one block"),
    (halved_until_small, lambda: (reals(70), np.zeros(70, int), 30), "once its mask is false"),
    (thresholds_that_fall, lambda: (reals(70), np.zeros(70, int), 9), "each line"),
    (edit_distance, words, "by wavefronts"),
    (box_in_place, lambda: (reals(50, 61),), "by wavefronts"),
    (factorised, lambda: (dominant(33),), "by wavefronts"),
    (matrix_chain, chain, "by wavefronts"),
    (relaxed_until_still, lambda: (reals(9000), 1e-3), "runs whole in one GPU kernel"),
    (walked, lambda: (reals(9000), np.arange(9000) // 2, 3), "runs whole in one GPU kernel"),
    (walked, lambda: (reals(9000), np.arange(9000).clip(0, 8998), 3), "runs whole in one GPU"),
    (orthogonalised, lambda: (reals(12, 150),), "runs whole in"),
    (eliminated, lambda: (dominant(20),), "runs whole in"),
]


@pytest.mark.parametrize(("function", "make_args", "remark"), NESTS)
def test_a_nest_is_rearranged_and_gives_numpys_result(function, make_args, remark, target):
    assert_agrees(treadle.jit(function, target=target), make_args)


@pytest.mark.parametrize(("function", "make_args", "remark"), NESTS)
def test_explain_says_what_became_of_a_nest(function, make_args, remark):
    assert remark in explained(function, make_args())


@pytest.mark.parametrize(("function", "make_args", "remark"), NESTS)
def test_a_nest_of_any_size_gives_numpys_result_on_a_gpu(function, make_args, remark):
    stages = Stages(function, make_args(), target="cuda", symbolic=True)
    assert_agrees(lambda *args: stages.interpret(-1, *args), make_args, reference=function)
    stages.build()


def test_a_load_waits_for_a_store_to_a_view_of_its_element(target):
    def counted(a, count):
        for i in range(1, len(a)):
            count[...] = count + 1
            a[i] += 0.5 * a[i - 1]

    def make_args():
        a = reals(64)
        return a, a[5, ...]

    assert_agrees(treadle.jit(counted, target=target), make_args)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("function", "make_args"),
    [
        (factorised, lambda: (dominant(401),)),
        (edit_distance, lambda: words(700, 900)),
        (relaxed_until_still, lambda: (reals(700_001), 1e-9)),
        (walked, lambda: (reals(400_001), np.arange(400_001) // 2, 20)),
        (walked, lambda: (reals(400_001), np.arange(400_001).clip(0, 399_990), 20)),
        (eliminated, lambda: (dominant(301),)),
    ],
)
def test_a_loop_that_fills_the_gpu_gives_numpys_result(function, make_args):
    assert_agrees(treadle.jit(function, target="cuda"), make_args)


def checksum(data, history):
    state = 1
    for i in range(len(data)):
        state = (state * 31 + int(data[i])) % 65521
        history[i % 7] += state
    return state


def test_a_long_loop_with_no_parallelism_runs_on_the_cpu(target):
    def make_args():
        return np.arange(30_000, dtype=np.uint8), np.ones(14, int)[::2]

    assert "runs on the CPU" in explained(checksum, make_args())
    assert_agrees(treadle.jit(checksum, target=target), make_args)


def test_wavefronts_of_wide_steps_stay_on_the_gpu():
    def relaxed(a):
        for _ in range(14):
            for i in range(1, len(a) - 1):
                a[i, 1:-1] += a[i - 1, 2:] + a[i + 1, :-2]
                for j in range(1, len(a) - 1):
                    a[i, j] = (a[i, j] + a[i, j - 1]) / 9

    assert "by wavefronts" in explained(relaxed, (reals(150, 150),))


def cheapest_breaks(cost, best):
    for end in range(1, len(best)):
        best[end] = (best[:end] + cost[:end] * end % 7).min() + 1


def with_a_changing_start(a, x):
    for i in range(1, len(x)):
        x[i] = a[i, :i] @ x[:i]
        x[0] = x[i] + 1


@pytest.mark.parametrize(
    ("function", "make_args", "blocked"),
    [
        (forward, lambda: (half_nan(dominant(1100)), reals(1100)), True),
        (cheapest_breaks, lambda: (np.arange(1100), np.zeros(1100, int)), True),
        (with_a_changing_start, lambda: (reals(1100, 1100) / 3000, reals(1100)), False),
    ],
)
def test_threads_share_the_terms_from_before_a_block_of_steps(function, make_args, blocked):
    assert ("for many steps at once" in explained(function, make_args(), "cpu")) == blocked
    assert_agrees(treadle.jit(function, target="cpu"), make_args)


def inside_circles(z, radii):
    return abs(z)[:, None] < radii, radii <= np.hypot(z.real, z.imag)[:, None]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_magnitude_compares_as_its_root_does_at_every_extreme(dtype, target):
    def make_args():
        limits = np.finfo(dtype)
        parts = [0, limits.tiny, 1e-20, 3, 4, 1e20, limits.max / 4, np.inf, np.nan]
        z = np.array(
            [complex(x, y) for x in parts for y in (0, -4, np.nan)], np.result_type(dtype, 1j)
        )
        radii = [
            -5,
            0,
            limits.tiny * 3,
            5,
            np.nextafter(dtype(5), dtype(6)),
            1e10,
            limits.max,
            np.inf,
            np.nan,
        ]
        return z, np.array(radii, dtype)

    assert_agrees(treadle.jit(inside_circles, target=target), make_args)
