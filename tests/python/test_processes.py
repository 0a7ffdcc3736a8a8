"""Compiled functions among threads, across fork and multiprocessing, and in pickles."""

import copy
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import treadle
from agreement import assert_agrees


@treadle.jit
def doubled(a):
    return a * 2


def smooth(u, steps):
    for _ in range(steps):
        u[1:-1] = 0.5 * (u[:-2] + u[2:])


def picked(a, k):
    return a[k] + a.sum()


def squared(m):
    return m @ m


def run(folder, text, *arguments):
    (folder / "main.py").write_text(text)
    line = [sys.executable, folder / "main.py", *arguments]
    return subprocess.run(line, timeout=300, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_threads_compile_call_and_fail_at_once(place):
    jit = treadle.jit(target=place)
    smoothing, picking, squaring = jit(smooth), jit(picked), jit(squared)

    def check(n):
        assert_agrees(smoothing, lambda: (np.arange(n + 5.0) ** 2, 3), exact=True)
        assert_agrees(squaring, lambda: (np.full((100, 100), float(n)),), exact=True)
        assert picking(np.full(300_000, n), 0) == 300_001 * n
        with pytest.raises(IndexError, match=f"index {300_000 + n} "):
            picking(np.full(300_000, n), 300_000 + n)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, range(40)))
    assert squaring.statistics.variants == 1
    assert smoothing.statistics.variants <= 3


DAEMONS = """
import threading, time, numpy as np, treadle

@treadle.jit(target="cpu")
def increment(a):
    return a + 1

def call_forever():
    while True:
        increment(a)

a = increment(np.ones(1000))
for _ in range(3):
    threading.Thread(target=call_forever, daemon=True).start()
time.sleep(0.05)
"""


def test_python_exits_cleanly_while_daemon_threads_call(tmp_path):
    run(tmp_path, DAEMONS)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_goes_on_calling():
    a = np.ones(1 << 21)
    assert doubled(a).sum() == 1 << 22
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(doubled, (a,)).get(60).sum() == 1 << 22


FORKS = """
import os, signal, threading, time, numpy as np, treadle

@treadle.jit(target="cpu")
def norms(a):
    return np.sqrt((a @ a).sum(axis=1))

a = np.ones((256, 256))
thread = threading.Thread(target=lambda: [norms(a) for _ in range(20)])
thread.start()
release, children = os.pipe(), []
while thread.is_alive() and len(children) < 40:
    if (child := os.fork()) == 0:
        os.read(release[0], 1)  # By then the program is in the disk cache.
        signal.alarm(100)
        os._exit(0 if (norms(a) == 256).all() else 1)
    children.append(child)
    time.sleep(0.0002 * len(children))
thread.join()
os.write(release[1], bytes(len(children)))
print({os.waitpid(child, 0)[1] for child in children})
"""


def test_a_fork_during_another_threads_first_call_leaves_the_child_able_to_call(tmp_path):
    assert run(tmp_path, FORKS) == "{0}\n"


def test_a_decorated_function_is_pickled_with_other_options():
    received = pickle.loads(pickle.dumps(treadle.jit(doubled, target="interpreter")))
    assert received.__wrapped__ is doubled.__wrapped__
    assert "target='interpreter'" in repr(received)
    assert received(3) == 6


POOL = """
import multiprocessing, pickle, sys, numpy as np, treadle

@treadle.jit(target="cpu")
def total(a, factor=3):
    return (a * factor).sum()

def plain(a):
    return a.sum()

if __name__ == "__main__":
    assert pickle.loads(pickle.dumps(total)) is total
    a = np.ones(1 << 20)
    total(a)
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
        print(*pool.map(total, [a, 2 * a]), pool.apply(treadle.jit(plain), (a,)))
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_runs_the_functions_of_a_script(tmp_path, method):
    assert run(tmp_path, POOL, method) == "3145728.0 6291456.0 1048576.0\n"


def test_it_pickles_by_name_or_with_its_options():
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    assert copy.deepcopy(doubled) is doubled
    again = pickle.loads(pickle.dumps(treadle.jit(smooth, target="cuda")))
    assert again.target_for(np.ones(3), 1) == "cuda"
    on_mesh = pickle.loads(pickle.dumps(treadle.jit(smooth, mesh=(2, 1), target="cuda")))
    assert on_mesh.mesh == "2x1"
    assert treadle.jit(on_mesh, fastmath=True).source(np.ones(99), 1).device


def test_a_pickle_of_the_first_release_opens():
    stored = b"ctreadle._jit\nFunction\n(cnumpy\nsum\nVcpu\nV\nI00\nI0\ntR."
    assert pickle.loads(stored).__wrapped__ is np.sum


NOTEBOOK = """
import sys, cloudpickle, numpy as np, treadle

PASSWORD = "not for the workers"
GAIN = 10

class Model:
    def bias(self):
        return 0.5

def helper(a):
    return a * GAIN + model.bias()

@treadle.jit
def inner(a):
    return helper(a) + 1

@treadle.jit(target="cpu")
def outer(a, *, scale=2):
    return inner(a).sum() * scale

model = Model()
with open(sys.argv[1], "wb") as file:
    cloudpickle.dump(outer, file)
"""


def test_cloudpickle_takes_a_scripts_function_to_where_the_script_is_not(tmp_path):
    pytest.importorskip("cloudpickle")
    run(tmp_path, NOTEBOOK, tmp_path / "sent")
    os.remove(tmp_path / "main.py")
    sent = (tmp_path / "sent").read_bytes()
    assert b"not for the workers" not in sent
    outer = pickle.loads(sent)
    assert (outer(np.ones(3)), outer.__qualname__) == (69, "outer")
    assert "target='cpu'" in repr(outer)


def test_cloudpickle_takes_a_closure():
    def make(gain):
        return treadle.jit(lambda a: a * gain)

    assert pickle.loads(pytest.importorskip("cloudpickle").dumps(make(3)))(np.ones(1)) == 3
