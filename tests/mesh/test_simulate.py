"""The times that treadle.simulate gives, and its reports."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from treadle.bench import calibration

import treadle
from cases import programs

ROOT = Path(__file__).parents[2]
PLAIN = treadle.Chiplet(flops=1e12, bandwidth=1e9)


def heat(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u.sum()


def simulate(function, mesh="2x2", **options):
    return treadle.simulate(function, mesh=mesh, target="interpreter", **options)


def timed(**options):
    return simulate(heat, timing_only=True, halo_steps=1, **options)(np.empty((60, 60)), 3)


def test_a_pass_over_memory_takes_its_bytes_at_the_bandwidth():
    report = simulate(lambda x: 2 * x, chiplet=PLAIN, timing_only=True)(np.empty(4_000_000))
    assert report.seconds == pytest.approx(1_000_000 * 16 / 1e9, rel=1e-3)
    assert (report.result, report.messages, report.memory) == (None, 0, 16_000_000)


def test_an_update_in_place_reads_and_writes_and_a_fresh_result_may_be_fetched_first():
    def grow(x):
        x += 1

    fetching = treadle.Chiplet(flops=1e12, bandwidth=1e9, write_cost=2)
    for function, bytes_each in ((grow, 16), (lambda x: x + 1, 24)):
        report = simulate(function, mesh=1, chiplet=fetching, timing_only=True)(np.empty(10**6))
        assert report.seconds == pytest.approx(10**6 * bytes_each / 1e9, rel=1e-3)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_larger_cache_takes_more_steps_of_a_stencil_for_each_pass(in_place):
    def seconds(cache):
        chiplet = treadle.Chiplet(
            1e12, 1e9, cache=cache, tile_bandwidth=1e12, tiles_in_place=in_place
        )
        run = simulate(heat, mesh=1, chiplet=chiplet, timing_only=True)
        return run(np.empty((2000, 2000)), 200).seconds

    one_pass_a_step = 200 * 2000**2 * 16 / 1e9
    assert seconds(0) > one_pass_a_step > 2 * seconds(5e5) > 4 * seconds(5e6)


@pytest.mark.parametrize("name", ["core", "h100"])
def test_a_preset_with_a_faster_memory_is_that_much_faster(name):
    def seconds(chiplet):
        run = simulate(lambda x: x.copy(), mesh=1, chiplet=chiplet, timing_only=True)
        return run(np.empty(200_000_000)).seconds

    plain = treadle.Chiplet.preset(name)
    faster = treadle.Chiplet.preset(name, bandwidth=4 * plain.bandwidth)
    assert seconds(plain) / seconds(faster) == pytest.approx(4, rel=0.05)


def test_calibration_finds_the_chiplet_that_the_micro_benchmarks_ran_on():
    figures = {"flops": 2e10, "bandwidth": 7e9, "write_cost": 1.5, "message_time": 3e-6}
    real = treadle.Chiplet.preset("core", message_bandwidth=2e9, call_time=4e-5, **figures)
    times = [
        calibration.predicted((2, 2) if together else None, real, function, shape, shape)
        for _, function, shape, together in calibration.probes((2, 2))
    ]
    found, fitted = calibration.describe((2, 2), times)
    for figure in fitted:
        assert getattr(found, figure) == pytest.approx(getattr(real, figure), rel=0.02), figure


def test_a_time_does_not_depend_on_earlier_calls():
    def iterate(x, rounds):
        for i in range(len(x)):
            for _ in range(rounds):
                x[i] = x[i] * x[i] + 0.1

    used, fresh = (simulate(iterate, timing_only=True) for _ in range(2))
    few, many = (used(np.empty(100_000), rounds).cycles for rounds in (1000, 100_000))
    assert many == fresh(np.empty(100_000), 100_000).cycles > 10 * few


def test_the_slowest_chiplet_sets_the_pace():
    slow = treadle.Chiplet(flops=1e12, bandwidth=1e8, name="slow")
    mixed = timed(chiplet=lambda x, y: slow if (x, y) == (1, 0) else PLAIN)
    assert mixed.cycles == pytest.approx(timed(chiplet=slow).cycles, rel=0.02)
    assert mixed.chiplets[1].compute > 5 * mixed.chiplets[0].compute
    assert mixed.chiplets[0].waiting > mixed.chiplets[1].waiting


def test_links_and_topologies_matter():
    assert timed(network="pcie5").cycles > timed(network="ucie-advanced").cycles

    def rolled(network):
        run = simulate(lambda x: np.roll(x, 1), mesh="16", network=network, timing_only=True)
        return run(np.empty(1600)).cycles

    assert rolled("ring") < rolled("mesh")


@pytest.mark.parametrize(
    ("function", "make_args"), programs.CASES, ids=[case.__name__ for case, _ in programs.CASES]
)
def test_timing_alone_takes_as_many_cycles_and_changes_nothing(function, make_args):
    arguments = make_args("small")
    timing = simulate(function, timing_only=True)(*arguments)
    np.testing.assert_equal(arguments, make_args("small"))
    full = simulate(function)(*arguments)
    assert (timing.cycles, timing.chiplets) == (full.cycles, full.chiplets)
    if function is programs.conjugate_gradient:
        assert "Control flow depends on the arrays' contents" in str(timing)


def test_timing_alone_never_touches_the_arrays():
    huge = np.broadcast_to(0.0, (10**6, 10**6))
    report = simulate(lambda x: np.sin(x).sum(), chiplet=PLAIN, timing_only=True)(huge)
    assert report.memory >= 2 * 10**12


def test_an_empty_file_stands_for_a_written_array_that_no_memory_holds(tmp_path):
    huge = np.memmap(tmp_path / "huge", float, "w+", shape=(200_000, 200_000))
    assert simulate(heat, mesh="8x8", chiplet="h100", timing_only=True)(huge, 10).memory > 5e9


def test_arrays_must_fit_the_chiplets():
    small = treadle.Chiplet.preset("Core", capacity=8000)
    with pytest.raises(MemoryError, match=r"chiplet \(\d,\d\) holds 8,000 bytes"):
        timed(chiplet=small)
    assert timed(chiplet=small, mesh="4x4").memory < 8000


def test_time_by_line_adds_up(tmp_path):
    report = timed(chiplet=PLAIN)
    for activity in ("compute", "communication", "waiting"):
        by_chiplet = np.mean([getattr(each, activity) for each in report.chiplets])
        assert sum(getattr(line, activity) for line in report.lines) == pytest.approx(
            by_chiplet, abs=1
        )
    sweep, total = report.lines
    assert (sweep.text.split()[0], sweep.bytes_sent) == ("u[1:-1,", 3 * 4 * 60 * 8)
    assert "return u.sum()" in total.text

    assert json.loads(report.json())["lines"][0]["line"] == sweep.line
    report.html(tmp_path / "report.html")
    assert "return u.sum()" in (tmp_path / "report.html").read_text()
    report.trace(tmp_path / "trace")
    assert (tmp_path / "trace").stat().st_size > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chiplet": "tpu"}, "the presets are core"),
        ({"chiplet": ["core"] * 3}, "has 4 chiplets, and 3 are given"),
        ({"network": "string"}, "string"),
        ({"network": "missing.gv"}, "missing.gv"),
    ],
)
def test_a_package_that_cannot_be_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        simulate(heat, **options)


def test_a_chiplet_needs_positive_rates():
    with pytest.raises(ValueError, match="bandwidth cannot be 0"):
        treadle.Chiplet(flops=1e9, bandwidth=0)


def test_the_example_compares_packages():
    command = [sys.executable, ROOT / "examples/packages.py", "--sides", "2", "--size", "8192"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    fast, slow = (
        re.findall(rf"{link} +mesh +(\S+)", printed)[1] for link in ("advanced", "nvlink4")
    )
    assert 4 >= float(fast) > float(slow) > 1
