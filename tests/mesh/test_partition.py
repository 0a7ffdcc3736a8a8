"""How functions are split, as the simulator shows it: results, bytes sent, and memory."""

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from cases import informational, physical, programs

MESHES = ["1x2", "2x2", "2x3"]


def random(*shape):
    return np.random.default_rng(len(shape)).random(shape)


def simulated(function, make_args, mesh, *, exact=False, target="interpreter", **options):
    """The report of a call that agrees with NumPy."""
    simulation = treadle.simulate(function, mesh=mesh, target=target, **options)
    reports = []

    def call(*args):
        reports.append(simulation(*args))
        return reports[-1].result

    assert_agrees(call, make_args, reference=function, exact=exact)
    return reports[0] if reports else None


def star(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def diagonals(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, :-2] + u[2:, 2:] + u[2:, :-2] + u[:-2, 2:])


def torus(u, steps):
    for _ in range(steps):
        u[:] = 0.25 * (np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1))


def upwind(u, steps):
    for _ in range(steps):
        u[2:] = u[:-2] - u[2:]
        u[1:, 1:] += u[1:, :-1]


def driven(u, steps):
    for t in range(steps):
        u[0, :] = t
        u[1:-1, 1:-1] = 0.5 * (u[:-2, 1:-1] + u[1:-1, 2:])
        u[:, -1] = u[:, -2]


def tilted_torus(u, steps):
    rows = np.arange(len(u))[:, None]
    for _ in range(steps):
        u[:] = np.roll(u, (1, -2), (0, 1)) + rows


def softmax(x):
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize(
    ("function", "make_args"), programs.CASES, ids=[case.__name__ for case, _ in programs.CASES]
)
def test_programs_agree_with_numpy_in_less_memory_on_more_chiplets(function, make_args):
    memory = [simulated(function, lambda: make_args("small"), m).memory for m in ["1", *MESHES]]
    assert memory == sorted(set(memory), reverse=True)
    assert memory[-1] < memory[0] / 2


FIELDS = physical.CASES + informational.CASES


@pytest.mark.parametrize(("function", "make_args"), FIELDS, ids=[f.__name__ for f, _ in FIELDS])
def test_programs_of_other_fields_agree_with_numpy(function, make_args):
    simulated(function, make_args, "2x3")


@pytest.mark.parametrize(("width", "height"), [(2, 2), (2, 3), (4, 3)])
@pytest.mark.parametrize("function", [star, diagonals, torus])
def test_a_stencil_sends_just_its_halos(function, width, height):
    rows, columns, steps = 31, 35, 3
    mesh = (width, height)
    report = simulated(function, lambda: (random(rows, columns), steps), mesh, exact=True)
    across, down = mesh if function is torus else (width - 1, height - 1)
    corners = 4 * across * down if function is diagonals else 0
    assert report.bytes_sent == steps * 8 * (2 * across * columns + 2 * down * rows + corners)


def test_an_array_that_a_loop_only_reads_is_exchanged_once():
    def grow(u, rate, steps):
        for _ in range(steps):
            u[1:] *= u[1:] + rate[:-1]

    report = simulated(grow, lambda: (random(90), random(90), 4), "3")
    assert (report.messages, report.bytes_sent) == (2, 16)


@pytest.mark.parametrize("mesh", ["3", "2x3", "5x4"])
@pytest.mark.parametrize("function", [star, diagonals, torus, upwind, driven, tilted_torus])
def test_deep_halos_keep_every_bit(function, mesh):
    def report(halo_steps):
        return simulated(
            function, lambda: (random(21, 26), 7), mesh, exact=True, halo_steps=halo_steps
        )

    deep, shallow = report(3), report(1)
    if function in (star, diagonals, torus) and mesh != "5x4":
        assert deep.messages < shallow.messages


@pytest.mark.parametrize("place", ["cpu", "interpreter-cuda"])
@pytest.mark.parametrize("halo_steps", [1, 4])
def test_the_targets_schedule_what_each_rank_runs(place, halo_steps):
    def arguments():
        return random(131, 140), 6

    simulated(star, arguments, "2x2", exact=True, target=place, halo_steps=halo_steps)
    compiled = treadle.jit(star, mesh="2x2", target=place, halo_steps=halo_steps)
    expected = "interior while the halos travel" if halo_steps == 1 else "+ is tiled in time"
    assert expected in compiled.explain(np.empty((2000, 2000)), 100)


def test_arrays_that_swap_names_get_deep_halos():
    def leapfrog(old, now, steps):
        for _ in range(steps):
            old[1:-1, 1:-1] = now[2:, 1:-1] + now[:-2, 1:-1] * now[1:-1, 2:] - old[1:-1, 1:-1]
            old, now = now, old
        return now

    def report(halo_steps):
        def arguments():
            return random(31, 35), random(31, 35) / 2, 7

        return simulated(leapfrog, arguments, "2x3", exact=True, halo_steps=halo_steps)

    assert report(3).messages < report(1).messages


def test_ghost_cells_come_from_the_far_end_alone():
    def advect(u, steps):
        for _ in range(steps):
            u[2:-2] -= 0.1 * (u[4:] - u[:-4])
            u[:2] = u[-4:-2]
            u[-2:] = u[2:4]

    report = simulated(advect, lambda: (random(3000), 3), "6", exact=True)
    assert report.bytes_sent == 3 * 8 * (5 * 4 + 4)


def red_black(u, steps):
    for _ in range(steps):
        u[1:-1:2, 1:-1:2] = u[:-2:2, 1:-1:2] + u[2::2, 1:-1:2] - u[1:-1:2, 2::2]
        u[2:-1:2, 2:-1:2] = u[1:-2:2, 2:-1:2] + u[3::2, 2:-1:2] - u[2:-1:2, 1:-2:2]


def coarsen(fine, _):
    coarse = fine[:-1:2, :-1:2] + fine[1::2, :-1:2] + fine[2::2, 1::2]
    fine[1::2, 1::2] = coarse
    return coarse


@pytest.mark.parametrize("mesh", ["3", "2x3"])
@pytest.mark.parametrize("function", [red_black, coarsen])
def test_strided_sweeps_work_in_their_blocks(function, mesh):
    simulated(function, lambda: (random(61, 55), 2), mesh, exact=True)
    explained = treadle.simulate(function, mesh=mesh).explain(np.empty((2001, 1501)), 9)
    assert "reads a halo" in explained
    assert "its owners" not in explained


def seidel(a, steps):
    for _ in range(steps):
        for i in range(1, len(a) - 1):
            a[i, 1:-1] += a[i - 1, :-2] + a[i - 1, 2:] + a[i, 2:] + a[i + 1, :-2] + a[i + 1, 2:]
            for j in range(1, a.shape[1] - 1):
                a[i, j] = (a[i, j] + a[i, j - 1]) / 7


def lopsided(a, steps):
    source = a[::-1] * 2
    sums = np.zeros(len(a))
    for t in range(steps):
        for i in range(2, len(a) - 9):
            for j in range(1, a.shape[1]):
                a[i, j] = 0.3 * (a[i - 2, j] + a[i + 1, j] + a[i, j - 1]) + source[i + 1, j] * t
            sums[i] = sums[i - 1] + a[i, -1] * i
    return sums


def until_settled(a, steps):
    while a.max() > 0.9 and steps > 0:
        for i in range(1, len(a) - 1):
            for j in range(1, a.shape[1] - 1):
                a[i, j] = 0.25 * (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])
        steps -= 1


@pytest.mark.parametrize(("mesh", "halo_steps"), [("2", None), ("2x3", None), ("5", 1), ("4", 3)])
@pytest.mark.parametrize("function", [seidel, lopsided, until_settled])
def test_sweeps_in_order_are_split_and_keep_every_bit(function, mesh, halo_steps):
    def arguments():
        return random(83, 12), 9

    report = simulated(function, arguments, mesh, exact=True, halo_steps=halo_steps)
    assert report.messages > 0


@pytest.mark.parametrize("place", ["cpu", "interpreter-cuda"])
def test_each_rank_of_a_pipeline_runs_its_sweeps_side_by_side(place):
    simulated(seidel, lambda: (random(70, 20), 19), "3", exact=True, target=place)
    explained = treadle.jit(seidel, mesh="3", target="cpu").explain(np.empty((900, 900)), 100)
    assert "is a pipeline" in explained
    assert "starts each iteration a few rows behind the one before" in explained
    assert "calls a library" not in explained


def test_a_pipeline_takes_less_time_and_memory_on_more_chiplets():
    reports = [
        treadle.simulate(seidel, mesh=mesh, timing_only=True, chiplet="core", target="interpreter")(
            np.empty((400, 400)), 160
        )
        for mesh in (1, 8)
    ]
    assert reports[1].cycles < reports[0].cycles / 2
    assert reports[1].memory < reports[0].memory / 5


def test_a_product_passes_panels_along_rows_and_columns():
    report = simulated(lambda a, b: a @ b, lambda: (random(24, 24), random(24, 24)), "3x3")
    assert report.bytes_sent == 2 * (3 - 1) * 24 * 24 * 8
    assert report.memory <= 6 * 8 * 8 * 8


@pytest.mark.parametrize("mesh", MESHES)
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda a, b: a @ b, [(19, 23), (23, 17)]),
        (lambda a, b: a.T @ b[1:, ::2], [(22, 19), (23, 34)]),
        (lambda a, b: a.T @ b, [(200, 3), (200, 2)]),
        (lambda a, b: a @ b, [(7, 9, 8), (8, 5)]),
        (lambda a: a @ a.T, [(20, 21)]),
        (lambda a, x: (a @ x) @ a, [(29, 31), (31,)]),
        (lambda a: a - a.mean(axis=0), [(40, 11)]),
        (lambda a: (a.max(), a.argmin(), (a > 0.5).sum(), (a * 1j).sum()), [(25, 27)]),
        (softmax, [(6, 7, 13)]),
        (lambda a: np.histogram(a, 5, (0, 1))[0], [(500,)]),
    ],
)
def test_products_and_reductions_are_split(function, shapes, mesh):
    def arguments():
        return [random(*shape) for shape in shapes]

    assert simulated(function, arguments, mesh).memory < simulated(function, arguments, 1).memory


def test_a_replicated_scatter_of_floats_ends_with_the_first_ranks_bits():
    def deposit(cells, at, amounts):
        np.add.at(cells, at, amounts)
        return np.sort(cells)

    report = simulated(deposit, lambda: (random(50), np.array([3, 3]), random(2)), "4")
    assert report.bytes_sent == 3 * 50 * 8


def test_chiplets_that_own_nothing_take_part():
    assert simulated(star, lambda: (random(9, 60), 2), "7x7", exact=True).messages > 0
    simulated(lambda x: (x.min(), x.sum()), lambda: (random(130) + 1,), "64")


def test_a_failed_check_on_one_chiplet_is_raised():
    keys = np.zeros(300, int)
    keys[-1] = 9
    assert simulated(lambda t, k: t[k].sum(), lambda: (random(4), keys), "2x2") is None


def test_results_view_what_they_view_in_numpy():
    def views(a):
        a += 1
        b = 2 * a
        return a, a[1:, ::2], b, b.T

    a = random(20, 30)
    same, part, b, transposed = treadle.simulate(views, mesh="2x2")(a).result
    assert same is a
    assert np.shares_memory(part, a)
    assert np.shares_memory(b, transposed)
    np.testing.assert_array_equal(part, (random(20, 30) + 1)[1:, ::2])


def test_arguments_that_overlap_are_replicated():
    def shift(a, b):
        a += b

    def arguments():
        memory = random(200)
        return memory[1:], memory[:-1]

    simulated(shift, arguments, "4", exact=True)
    explained = treadle.simulate(shift, mesh="4").explain(*arguments())
    assert "a: replicated, since it overlaps another argument" in explained


def test_explain_says_what_runs_whole_and_why():
    explained = treadle.simulate(lambda x: np.fft.fft(x), mesh="2x2").explain(random(64))
    assert "runs whole on every rank: the routine fft is not split" in explained
