"""Ctrl-C, and Python's other signal handlers, during long calls and compilations."""

import faulthandler
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

import treadle
from agreement import assert_agrees
from treadle._testing import Stages


@contextmanager
def signalled(handler=signal.default_int_handler):
    """Calls the handler, by default that of Ctrl-C, every 20 ms until it raises."""

    def handle(*frame):
        handler(*frame)
        signal.setitimer(signal.ITIMER_REAL, 0.02)

    before = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    try:
        yield
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@pytest.fixture(autouse=True)
def deadline():
    """Nothing less than the end of the process stops a kernel that does not heed its polls."""
    faulthandler.dump_traceback_later(60, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


def once_compiled(compiled):
    def handler(*_):
        if compiled.statistics.variants > 0:
            raise KeyboardInterrupt

    return handler


def serial(a, n):
    x = a[0]
    for _ in range(n):
        x = 3.9 * x * (1 - x)
    return x


def until(a, n):
    while a.sum() < n:
        a += 1


def sweeps(a, n):
    for _ in range(n):
        a[1:-1] = 0.5 * (a[:-2] + a[2:])


def each_alone(a, n):
    for i in range(len(a)):
        for _ in range(n):
            a[i] = 3.9 * a[i] * (1 - a[i])


def the_last_alone(a, n):
    for i in range(len(a)):
        while a[i] < (n if i == len(a) - 1 else 1):
            a[i] += np.sin(a[i]) ** 2 + 1


def in_rounds(a, n):
    for _ in range(20):
        each_alone(a, n)
        a[:] = np.sort(a)


def series(a, n):
    total = 0.0
    for k in range(n):
        total += a[0] / (1.0 + k)
    return total


def in_a_ring(a, n):
    for k in range(n):
        a[k % 7] += a[(k + 3) % 7] * 0.001


def products(a, n):
    m = a.reshape(-1, 64)[:64] / 64
    for _ in range(n):
        m = np.tanh(m @ m + 0.01)
    return m


LONG = [
    (serial, 8),
    (until, 200),
    (until, 100_000),
    (sweeps, 200),
    (sweeps, 1_000_000),
    (each_alone, 100_000),
    (the_last_alone, 100_000),
    (series, 8),
    (in_a_ring, 8),
    (products, 4096),
    (in_rounds, 100_000),
]


@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(("function", "size"), LONG)
def test_a_call_that_would_take_years_ends_and_the_next_is_right(function, size, place):
    compiled = treadle.jit(function, target=place)
    a = np.linspace(0.1, 0.9, size)
    with pytest.raises(KeyboardInterrupt), signalled(once_compiled(compiled)):
        compiled(a.copy(), 1 << 53)
    assert_agrees(compiled, lambda: (a.copy(), 3))
    assert compiled.statistics.variants == 1


@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_loops_that_poll_make_all_their_trips_and_no_more(place):
    def counted(a, first, last):
        for i in range(len(a)):
            for k in range(first, last):
                a[i] = (a[i] * 3 + k % 5) % 1009

    def stepped(a, n):
        for _ in range(n):
            a[:] = (np.roll(a, 1) + a.max()) % 1009

    def waiting(a):
        for i in range(len(a)):
            while a[i] % 20_011 != 0:
                a[i] += 1

    def check(function, a, *numbers):
        tiled = np.tile(a, 1000)
        treadle.jit(function, target=place)(tiled, *numbers)
        function(a, *numbers)
        np.testing.assert_array_equal(tiled, np.tile(a, 1000))

    for first, last in [(-5, 16_379), (7, 20_000), (9, 2), (2**63 - 9000, 2**63 - 1)]:
        check(counted, np.arange(3), first, last)
    for n in (1024, 2049):
        check(stepped, np.arange(3), n)
    check(waiting, np.array([0, 1, 2, 3, 4, 20_011 - 8192]))


@pytest.mark.parametrize(("function", "size"), [LONG[1], LONG[2], LONG[5], LONG[7]])
def test_kernels_with_such_loops_poll_and_build(function, size):
    arguments = np.ones(size), 1000
    assert "(status + 1" in treadle.jit(function).source(*arguments, arch="sm_90").device
    assert Stages(function, arguments, target="cuda").build().startswith(b"\x7fELF")


@pytest.mark.parametrize("place", ["cpu", "cuda"])
@pytest.mark.parametrize("sizes", [[10**6], [10**6, 999]])
def test_one_pass_over_arrays_has_no_polls(place, sizes):
    compiled = treadle.jit(lambda a: np.sqrt(a) + a, target="cpu")
    for size in sizes:
        compiled(np.ones(size))
    source = compiled.source(np.ones(sizes[-1]), target=place)
    assert not any(word in source for word in ("fuel", "stop ="))


def test_a_handler_that_does_not_raise_runs_and_the_call_goes_on():
    compiled = treadle.jit(serial, target="cpu")
    a, heard = np.full(8, 0.3), []
    compiled(a, -sys.maxsize)

    def handler(*_):
        heard.append(compiled(a, 3))
        if len(heard) == 3:
            raise TimeoutError

    with pytest.raises(TimeoutError), signalled(handler):
        compiled(a, sys.maxsize)
    assert heard == [serial(a, 3)] * 3


def test_a_timer_may_call_the_function_that_is_being_compiled(monkeypatch):
    monkeypatch.setenv("TREADLE_CACHE_MB", "0")
    compiled = treadle.jit(serial, target="cpu")
    a, begun, ended = np.full(8, 0.3), [], []

    def handler(*_):
        begun.append(None)
        assert len(begun) - len(ended) < 5
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        ended.append(compiled(a, 3))

    with signalled(handler):
        assert compiled(a, 3) == serial(a, 3)
    assert set(ended) == {serial(a, 3)}


def test_a_call_on_another_thread_is_left_alone():
    compiled = treadle.jit(serial, target="cpu")
    a, results = np.full(8, 0.3), []
    compiled(a, -sys.maxsize)
    expected = compiled(a, 50_000_000)
    thread = threading.Thread(target=lambda: results.append(compiled(a, 50_000_000)))
    thread.start()
    with pytest.raises(KeyboardInterrupt), signalled():
        compiled(a, 1 << 53)
    thread.join()
    assert results == [expected]


def test_a_simulation_and_a_profile_end_too():
    simulated = treadle.simulate(sweeps, mesh="2x1")
    simulated(np.ones(64), -(1 << 40))
    with pytest.raises(KeyboardInterrupt), signalled():
        simulated(np.ones(64), 1 << 40)
    ring = np.ones(8)

    def once_begun(*_):
        if ring[0] != 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), signalled(once_begun):
        treadle.jit(in_a_ring, target="cpu").profile(ring, 1 << 53)


@pytest.mark.gpu
def test_the_wait_for_enqueued_work_ends_and_the_work_goes_on():
    compiled = treadle.jit(each_alone, target="cuda")
    a, b = (treadle.to_device(np.linspace(0.1, 0.9, 100_000)) for _ in "ab")
    compiled(a, 20_000_000)
    with pytest.raises(KeyboardInterrupt), signalled():
        a.numpy()
    compiled(b, 20_000_000)
    np.testing.assert_array_equal(a.numpy(), b.numpy())


SLOW_COMPILER = """#!/bin/sh
sleep 600 &
echo $! > "$0.$$.child"
wait
"""
COMPILING = """
import os, sys, numpy as np, treadle

compiled = treadle.jit(lambda a: a + 1, target="cpu")
try:
    {action}
except KeyboardInterrupt:
    del os.environ["CC"]
    print(os.listdir(os.environ["TMPDIR"]), compiled(np.ones(2)))
"""


def is_running(process):
    try:
        with open(f"/proc/{process}/stat") as status:
            return status.read().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to Python", "as a terminal does"])
@pytest.mark.parametrize(
    "action", ["compiled(np.ones(2))", "compiled.export(np.ones(2), path='tmp/libf.so')"]
)
def test_a_compilation_ends_and_leaves_no_process_and_no_file(tmp_path, action, send):
    compiler = tmp_path / "slow"
    compiler.write_text(SLOW_COMPILER)
    compiler.chmod(0o700)
    (tmp_path / "tmp").mkdir()
    (tmp_path / "main.py").write_text(COMPILING.format(action=action))
    settings = {"CC": str(compiler), "TMPDIR": str(tmp_path / "tmp"), "TREADLE_CACHE_MB": "0"}
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    with subprocess.Popen(
        [sys.executable, "main.py"],
        cwd=tmp_path,
        env=os.environ | settings | {"PYTHONPATH": paths},
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as python:
        while not any(file.read_text() for file in tmp_path.glob("*.child")):
            assert python.poll() is None
            time.sleep(0.01)
        send(python.pid, signal.SIGINT)
        assert python.communicate(timeout=120)[0] == "[] [2. 2.]\n"
    children = [file.read_text().strip() for file in tmp_path.glob("*.child")]
    assert not any(map(is_running, filter(None, children)))
