"""Function.profile."""

import itertools
import json

import numpy as np
import pytest

import treadle

N = 200
LIMITS = treadle.Roofline(1e10, 2e11, 1e11)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def place(request):
    return request.param


def layer(x, w, bias):
    x += bias
    return x @ w


def layer_arguments():
    rng = np.random.default_rng(0)
    return rng.random((N, N)), rng.random((N, N)), rng.random((N, N))


def texts(row):
    return [line.text.strip() for line in row.lines]


def test_each_line_has_its_time_bytes_and_share_and_the_call_happens_once(place):
    given, expected = layer_arguments(), layer_arguments()
    profile = treadle.jit(layer).profile(*given, target=place)
    np.testing.assert_allclose(profile.result, layer(*expected))
    np.testing.assert_array_equal(given[0], expected[0])

    update, product = profile.work
    assert (texts(update), texts(product)) == (["x += bias"], ["return x @ w"])
    assert (update.runs, update.bytes, update.operations) == (1, 3 * 8 * N**2, N**2)
    assert (product.bytes, product.operations) == (3 * 8 * N**2, 2 * N**3)
    assert 0 < update.seconds < update.seconds + product.seconds <= profile.seconds
    profile.roofline = LIMITS
    assert profile.share_of_roofline(update) == pytest.approx(update.bytes / 1e10 / update.seconds)
    assert profile.share_of_roofline(product) == pytest.approx(2 * N**3 / 1e11 / product.seconds)
    assert f"test_profile.py:{update.lines[0].number}: x += bias" in str(profile)


def test_transfers_stand_apart(place):
    profile = treadle.jit(layer, target=place).profile(*layer_arguments())
    moved = ["x to the GPU", "x to the host", "w to the GPU", "bias to the GPU"]
    expected = [*moved, "result 0 to the host"] if place == "cuda" else []
    assert [(row.transfer, row.bytes) for row in profile.transfers] == [
        (name, 8 * N**2) for name in expected
    ]


def power(a, x, steps):
    for _ in range(steps):
        x[:] = a @ x
        x /= np.abs(x).max()


def test_a_loop_counts_all_its_runs_and_the_trace_has_each(place, tmp_path):
    steps = 300  # More marks than the host may run ahead of the GPU.
    profile = treadle.jit(power, target=place).profile(np.ones((N, N)), np.ones((N, N)), steps)
    assert sum(row.operations for row in profile.work) == pytest.approx(steps * 2 * N**3, rel=0.01)
    assert all(row.runs % steps == 0 and not row.at_least for row in profile.work)

    profile.trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    rows = profile.work + profile.transfers
    assert len(spans) == sum(row.runs for row in rows)
    assert sum(s["dur"] for s in spans) == pytest.approx(1e6 * sum(r.seconds for r in rows), 1e-3)
    assert all(a["ts"] + a["dur"] <= b["ts"] + 0.002 for a, b in itertools.pairwise(spans))
    assert any("x[:] = a @ x" in span["name"] for span in spans)


def halve(a):
    while a.max() > 1:
        a *= 0.5


def continued(é):
    é += \
        1  # fmt: skip


def test_the_trace_avoids_the_escapes_that_perfetto_misreads(tmp_path):
    treadle.jit(continued, target="cpu").profile(np.ones(9)).trace(tmp_path / "trace.json")
    assert ': é +=", ' in (tmp_path / "trace.json").read_text(encoding="utf-8")


def test_work_that_the_data_decide_is_a_lower_bound(place):
    profile = treadle.jit(halve, target=place).profile(np.full((N, N), 8.0))
    moved = sum(row.bytes for row in profile.work)
    assert all(row.at_least for row in profile.work)
    # Four maxima and three updates, unless the loop runs whole in one kernel.
    assert moved in ((4 + 3 * 2) * 8 * N**2, 3 * 8 * N**2 if place == "cuda" else None)
    profile.roofline = LIMITS
    assert "≥" in str(profile)


def running(a):
    for i in range(1, len(a)):
        a[i] = np.sin(a[i - 1]) + a[i]


def test_a_loop_of_short_iterations_is_timed_whole():
    (row,) = treadle.jit(running, target="cpu").profile(np.ones(100_000)).work
    assert (row.runs, texts(row)) == (1, ["a[i] = np.sin(a[i - 1]) + a[i]"])


def pick(a, k):
    return a[k]


def test_an_exception_passes_through_and_ordinary_calls_have_no_marks():
    compiled = treadle.jit(pick, target="cpu")
    with pytest.raises(IndexError):
        compiled.profile(np.ones(3), np.array([5]))
    assert compiled.profile(np.arange(3.0), np.array([2])).result == [2]
    assert "profile.step" not in compiled.source(np.ones(3), np.array([2]))
