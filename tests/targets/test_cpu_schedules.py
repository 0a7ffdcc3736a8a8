"""Each way in which the CPU's schedule moves work about gives NumPy's bits."""

import functools
import re

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from treadle._testing import Stages

SIDE_BY_SIDE = "runs its iterations' loops side by side"


def random(*shape, dtype=np.float64):
    return np.random.default_rng(shape).integers(1, 64, shape).astype(dtype) / dtype(8)


def check(function, make_args, remark, *, interpret=True):
    compiled = treadle.jit(function, target="cpu")
    assert remark in compiled.explain(*make_args())
    assert_agrees(compiled, make_args, exact=True)
    if interpret:
        last = functools.partial(Stages(function, make_args()).interpret, -1)
        assert_agrees(last, make_args, reference=function, exact=True)


def tridiagonal(a, b):
    x = np.empty_like(a)
    for i in range(len(a)):
        c = np.empty(a.shape[1], a.dtype)
        c[0] = a[i, 0]
        for k in range(1, len(c)):
            c[k] = a[i, k] / (b[i, k] + c[k - 1])
        x[i, -1] = c[-1]
        for k in range(len(c) - 2, -1, -1):
            x[i, k] = b[i, k] - c[k] / (1 + abs(x[i, k + 1]))
    return x


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("rows", "dtype"), [(8, np.float64), (43, np.float32), (1100, np.float64)])
def test_recurrences_run_across_their_lines(rows, dtype, order):
    def make_args():
        a = np.asarray(random(rows, 11, dtype=dtype), order=order)
        return a, a + 1

    check(tridiagonal, make_args, SIDE_BY_SIDE)


def test_short_rows_of_a_large_array_are_prefetched():
    def make_args():
        return random(9003, 30), random(9003, 30) + 1

    assert "__builtin_prefetch" in treadle.jit(tridiagonal, target="cpu").source(*make_args())
    check(tridiagonal, make_args, SIDE_BY_SIDE, interpret=False)


def sweeps(u):
    p = np.empty(u.shape)
    for _ in range(2):
        p[:, 0] = u[0]
        for j in range(1, len(u)):
            p[:, j] = u[j] + 0.5 * p[:, j - 1]
        for j in range(len(u) - 2, -1, -1):
            u[j] = p[:, j] - 0.5 * u[j + 1]


def test_a_temporary_is_turned_round_for_its_lanes():
    def make_args():
        return (random(37, 37),)

    check(sweeps, make_args, SIDE_BY_SIDE)


def relax(a, steps, reach):
    for _ in range(steps):
        for i in range(1, len(a) - reach):
            a[i, 1:] += a[i - 1, :-1] + a[i + reach, 1:]
            for j in range(1, a.shape[1]):
                a[i, j] = (a[i, j] + a[i, j - 1]) / 4


def near(a, steps):
    relax(a, steps, 2)


def far(a, steps):
    relax(a, steps, 7)


@pytest.mark.parametrize(("function", "remark"), [(near, "a few rows behind"), (far, "in order")])
def test_sweeps_of_recurrences_overlap_if_rows_reach_only_their_neighbours(function, remark):
    check(function, lambda: (random(41, 19), 11), remark)


def escape(start, table, limit):
    counts = np.zeros(len(start), np.int64)
    for i in range(len(start)):
        x = start[i]
        for k in range(limit):
            if x > 50:
                break
            if k % 2 == 0:
                x = 1.25 * x + table[k]
                counts[i] += 1
            else:
                x += 1
        start[i] = x
    return counts


@pytest.mark.parametrize("limit", [0, 3, 40])
def test_lanes_that_have_left_a_loop_change_nothing(limit):
    check(escape, lambda: (random(53), random(40), limit), "")


def roots(a):
    x = a.copy()
    for i in range(len(a)):
        guess = a[i]
        while abs(guess * guess - a[i]) > 1e-9:
            guess = 0.5 * (guess + a[i] / guess)
        x[i] = guess
    return x


def test_while_loops_run_side_by_side():
    check(roots, lambda: (random(75),), SIDE_BY_SIDE)


def nearest(x, centres):
    return np.argmin(((x[:, None, :] - centres) ** 2).sum(axis=2), axis=1)


def test_rows_that_are_read_again_are_gathered_once():
    check(nearest, lambda: (random(45, 12), random(7, 12)), SIDE_BY_SIDE)


def symmetrise(a):
    return a + 2 * a.swapaxes(-1, -2)


@pytest.mark.parametrize(("shape", "dtype"), [((261, 261), np.float32), ((3, 40, 40), np.float64)])
def test_transpositions_are_tiled(shape, dtype):
    check(symmetrise, lambda: (random(*shape, dtype=dtype),), "transposes in tiles")


def differences(a):
    return a[:, 1:] - a[:, :-1]


@pytest.mark.parametrize("length", [9, 10, 16, 39, 66])
def test_the_last_vector_of_a_short_row_may_overlap_the_one_before(length):
    check(differences, lambda: (random(5, length),), "is vectorised")


def fill(target, row):
    target[:, 1:] = 2 * row


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_large_arrays_are_written_past_the_caches(dtype):
    rows = (50 << 20) // (1003 * np.dtype(dtype).itemsize)
    target, row = np.zeros((rows, 1003), dtype), random(1002).astype(dtype)
    compiled = treadle.jit(fill, target="cpu")
    if "threads" in (remarks := compiled.explain(target, row)):
        assert "writes past the caches" in remarks
    # From the second call on the number of rows is left to run time.
    for part in (target, target[1:], target[:9]):
        row += 1
        compiled(part, row)
        assert not part[:, 0].any()
        assert (part[:, 1:] == 2 * row).all()


def row_sums(values, starts):
    sums = np.empty(len(starts) - 1)
    for i in range(len(sums)):
        sums[i] = values[starts[i] : starts[i + 1]].sum()
    return sums


def test_sums_of_every_length_agree():
    check(row_sums, lambda: (random(900), np.arange(41).cumsum()), "reduces in vectors")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_powers_by_roots_and_inverses_keep_their_special_values(dtype):
    def powers(x):
        return x**1.5, x**-0.5, x**-1.5, x**-2, x**-3

    tiny, huge = np.finfo(dtype).tiny, np.finfo(dtype).max
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, -2, tiny, huge, huge**0.51, tiny**0.3]
    x = np.concatenate([special, np.random.default_rng(0).uniform(0, 9, 500)]).astype(dtype)
    with np.errstate(all="ignore"):
        for got, wanted in zip(treadle.jit(powers, target="cpu")(x), powers(x), strict=True):
            np.testing.assert_array_max_ulp(got, wanted, 3)
            assert (np.signbit(got) == np.signbit(wanted))[~np.isnan(wanted)].all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_remainders_are_exact_next_to_multiples_and_at_any_quotient(dtype):
    def remainders(a, b):
        return np.fmod(a, b), a % b, a // b

    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (2, 30_000))
    b = (signs[0] * 2 ** rng.uniform(-30, 30, 30_000)).astype(dtype)
    b[::10] = np.finfo(dtype).smallest_subnormal * rng.integers(1, 999, 3000)
    multiples = (signs[1] * np.floor(2 ** rng.uniform(-1, 60, 30_000)) * b).astype(dtype)
    a = np.concatenate([multiples, np.nextafter(multiples, 0), np.nextafter(multiples, np.inf)])
    b = np.tile(b, 3)
    special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 3, np.finfo(dtype).max], dtype)
    a[:49], b[:49] = np.repeat(special, 7), np.tile(special, 7)
    with np.errstate(all="ignore"):
        results = zip(treadle.jit(remainders, target="cpu")(a, b), remainders(a, b), strict=True)
    for got, wanted in results:
        np.testing.assert_array_equal(got, wanted, strict=True)
        assert (np.signbit(got) == np.signbit(wanted))[~np.isnan(wanted)].all()


def warped(a, b):
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            least = min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
            cost[i, j] = abs(a[i - 1] - b[j - 1]) + least
    return cost


def looking_ahead(a, b):
    table = np.outer(a, b)
    for i in range(2, len(a)):
        own = a[i]
        for j in range(1, len(b) - 2):
            if own < b[j]:
                table[i, j] = 0.5 * (table[i - 1, j + 2] - table[i, j - 1])
            else:
                table[i - 2, j] += table[i, j - 1]
    return table


def in_one_row(a, b):
    for i in range(len(a)):
        for j in range(1, len(b)):
            b[j] = 0.5 * (b[j - 1] - b[j]) + a[i]


@pytest.mark.parametrize("function", [warped, looking_ahead, in_one_row])
def test_a_table_is_filled_along_several_rows_at_once(function):
    check(function, lambda: (random(13), random(61)), "goes along several rows at once")
    compiled = treadle.jit(function, target="cpu")
    for rows, columns in [(13, 61), (30, 70), *[(11, short) for short in range(14)], (0, 9)]:
        assert_agrees(compiled, lambda n=rows, m=columns: (random(n), random(m)), exact=True)


def common_length(a, b):
    table = np.zeros((len(a) + 1, len(b) + 1), np.int32)
    for i in range(len(a)):
        for j in range(len(b)):
            if a[i] == b[j]:
                table[i + 1, j + 1] = table[i, j] + 1
            else:
                table[i + 1, j + 1] = max(table[i, j + 1], table[i + 1, j])
    return table


def walked(a, b):
    place, count, odd = 0, 0, False
    for step in a:
        place += 1 if step > 4 else -1
        if place < 0:
            place = -place
        if step > 2 and place % 2 == 1:
            count, odd = count + place, not odd
    return place, count, odd


def checksum(a, b):
    state = 0xFFFF
    for value in a:
        if (state ^ int(value)) & 1:
            state = (state >> 1) ^ 0xA001
        else:
            state >>= 1
    return state


@pytest.mark.parametrize("function", [common_length, walked, checksum])
def test_short_branches_on_data_become_selects(function):
    check(function, lambda: (random(53), random(61)), "computes both arms")


def chased(links, start):
    place = start
    for value in links:
        if value > 0:
            place = place * 2 + 1
        if 0 <= value < len(links):
            place ^= int(links[value])
    return place


def test_an_arm_that_is_not_taken_raises_nothing_and_loads_nothing():
    compiled = treadle.jit(chased, target="cpu")
    assert compiled(np.array([-5, -(2**40), -7]), 2**62) == 2**62
    with pytest.raises(OverflowError):
        compiled(np.array([-5, 2**40, -7]), 2**62)


def column_totals(a):
    return a.sum(axis=0)


def picked(a):
    return a[a > 3]


@pytest.mark.parametrize("function", [column_totals, picked])
@pytest.mark.parametrize("shape", [(901, 70), (11, 90, 71)])
def test_no_vector_loop_divides_by_a_size_that_varies(function, shape):
    compiled = treadle.jit(function, target="cpu")
    for more in range(3):
        args = (random(*(extent + more for extent in shape)),)
        assert_agrees(compiled, lambda args=args: args, exact=True)
    loops = re.findall(r"( +)#pragma omp simd\n(.*?)\n\1}", compiled.source(*args), re.DOTALL)
    assert loops
    assert not any(re.search(r"tr_floor_div|tr_mod|\) [/%] [a-z]", body) for _, body in loops)


def test_a_constant_that_ends_in_zeros_is_copied_whole():
    def fold_rows():
        rows = np.eye(2, 5, dtype=np.int64)
        np.max(rows, 0, out=rows[-1])
        return rows

    assert treadle.jit(fold_rows, target="cpu")().tolist() == [[1, 0, 0, 0, 0], [1, 1, 0, 0, 0]]
