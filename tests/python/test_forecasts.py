"""What `auto` predicts. `python -m treadle.bench.placement` holds it against a real machine."""

import re

import numpy as np
import pytest

import treadle


def forecast(function, *args):
    """Milliseconds on the CPU, and on a GPU."""
    first_line = treadle.jit(function).explain(*args).splitlines()[0]
    cpu, gpu = re.findall(r"(\S+) ms", first_line)
    return float(cpu), float(gpu)


def by_slices(u, v, steps):
    for _ in range(steps):
        v[1:-1] = 0.5 * (u[:-2] + u[2:])
        u[1:-1] = 0.5 * (v[:-2] + v[2:])


def by_loops(u, v, steps):
    for _ in range(steps):
        for i in range(1, len(u) - 1):
            v[i] = 0.5 * (u[i - 1] + u[i + 1])
        for i in range(1, len(u) - 1):
            u[i] = 0.5 * (v[i - 1] + v[i + 1])


def test_loops_that_will_run_in_parallel_are_forecast_as_slices_are():
    args = np.empty(1 << 23), np.empty(1 << 23), 1000
    cpu, gpu = forecast(by_loops, *args)
    assert (cpu, gpu) == pytest.approx(forecast(by_slices, *args), rel=0.3)
    assert gpu < cpu


def test_a_recurrence_is_slower_on_a_gpu_at_any_size():
    def smooth(x):
        for i in range(1, len(x)):
            x[i] = np.sqrt(x[i] + x[i - 1])

    for size in (10, 10**4, 10**7):
        cpu, gpu = forecast(smooth, np.empty(size))
        assert gpu > 5 * cpu


def test_only_what_travels_counts():
    def scale(a, unused):
        a *= 2

    def total(a, unused):
        return a.sum()

    a = np.empty(1 << 24)
    up = forecast(total, a, np.empty(1))[1]
    assert forecast(total, a, np.empty(1 << 25))[1] == pytest.approx(up, rel=0.01)
    assert forecast(scale, a, np.empty(1))[1] == pytest.approx(2 * up, rel=0.1)


def smooth_copy(x):
    y = x.copy()
    for i in range(1, len(y)):
        y[i] += 0.5 * y[i - 1]
    x[0] = 7
    return y, x[1:]


@pytest.mark.gpu
def test_a_recurrence_on_device_arrays_runs_on_the_cpu_and_its_results_go_back():
    x = np.arange(100_000.0)
    on_device = treadle.to_device(x)
    compiled = treadle.jit(smooth_copy)
    assert compiled.target_for(on_device) == "cpu"
    results = compiled(on_device)
    for got, wanted in zip([*results, on_device], [*smooth_copy(x), x], strict=True):
        np.testing.assert_array_equal(got.numpy(), wanted)


def test_a_table_whose_cells_wait_for_their_neighbours_suits_a_gpu_only_if_it_is_large():
    def relax(a, steps):
        for _ in range(steps):
            for i in range(1, len(a) - 1):
                for j in range(1, len(a) - 1):
                    a[i, j] = (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]) / 4

    cpu, gpu = forecast(relax, np.empty((50, 50)), 100)
    assert cpu < gpu
    cpu, gpu = forecast(relax, np.empty((4000, 4000)), 100)
    assert gpu < cpu
