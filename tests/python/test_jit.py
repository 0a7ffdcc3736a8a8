"""A compiled function behaves as a Python function does."""

import gc
import inspect
import threading
import weakref

import numpy as np
import pytest

import treadle
from agreement import assert_agrees


@treadle.jit
def decorated(a, factor=2.0):
    """Scales."""
    return a * factor


def shifted(a, by=1.0, *, times=1):
    return (a + by) * times


def smooth(u, steps):
    for _ in range(steps):
        u[1:-1] = 0.5 * (u[:-2] + u[2:])


def test_it_looks_like_the_function():
    assert (decorated.__name__, decorated.__doc__) == ("decorated", "Scales.")
    assert list(inspect.signature(decorated).parameters) == ["a", "factor"]
    assert "decorated" in repr(decorated)


def test_arguments_pass_by_position_keyword_and_default(target):
    compiled = treadle.jit(shifted, target=target)
    a = np.arange(4.0)
    for args, kwargs in [((a,), {}), ((a, 3.0), {}), ((), {"times": 2, "a": a}), ((a,), {"by": 5})]:
        np.testing.assert_array_equal(compiled(*args, **kwargs), shifted(*args, **kwargs))
    with pytest.raises(TypeError, match="nonsense"):
        compiled(a, nonsense=1)


def test_it_binds_as_a_method():
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        @treadle.jit(target="cpu")
        def apply(self, a):
            return a * self.factor

    assert Scaler(2.0).apply(np.ones(2)).tolist() == [2, 2]
    assert Scaler.apply(Scaler(3.0), np.ones(2)).tolist() == [3, 3]


def test_a_compiled_function_calls_another(target):
    def outer(a):
        return decorated(a) + 1

    assert_agrees(treadle.jit(outer, target=target), lambda: (np.arange(5.0),))


def test_jit_of_a_compiled_function_keeps_the_options_not_given():
    again = treadle.jit(treadle.jit(shifted, target="cuda"), fastmath=True)
    assert again.__wrapped__ is shifted
    assert again.target_for(np.ones(3)) == "cuda"


def test_it_is_collected_when_its_own_closure_holds_it():
    def make():
        def double(a):
            return a * holder.factor

        holder = type("Holder", (), {"factor": 2.0})()
        holder.compiled = treadle.jit(double, target="cpu")
        holder.compiled(np.ones(3))
        return weakref.ref(holder.compiled)

    reference = make()
    gc.collect()
    assert reference() is None


def test_it_keeps_no_argument_alive():
    compiled = treadle.jit(shifted, target="cpu")
    a = np.ones(3)
    reference = weakref.ref(a)
    compiled(a)
    del a
    assert reference() is None


def test_other_threads_run_during_a_call():
    def count_up(progress, n):
        total = 0.5
        for _ in range(n):
            total = np.sqrt(total + 1.0)
        progress[1] = total

    compiled = treadle.jit(count_up, target="cpu")
    progress = np.zeros(2)
    compiled(progress, 1)
    compiled(progress, 2)
    progress[1] = 0
    calling = threading.Event()
    thread = threading.Thread(target=lambda: (calling.set(), compiled(progress, 50_000_000)))
    thread.start()
    calling.wait()
    turns = 0
    while progress[1] == 0:
        turns += 1
        thread.join(0.001)
    assert turns > 10


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_explain_speaks_of_the_users_lines_and_runs_nothing(target):
    compiled = treadle.jit(smooth)
    u = np.arange(100_000.0) ** 2
    text = compiled.explain(u, 10, target=target)
    assert text.startswith(f"smooth runs on {target}")
    assert "u[1:-1] = 0.5 * (u[:-2] + u[2:])" in text
    assert u[5] == 25
    assert compiled.statistics == (0, 0, 0)


def test_source_for_a_gpu_needs_none():
    compiled = treadle.jit(smooth)
    u = np.ones(1000)
    source = compiled.source(u, 10, target="cuda", arch="sm_90")
    assert "__global__" in source.device
    assert source.host in source
    assert source.device in source
    assert compiled.source(u, 10, target="cpu").device == ""


def test_auto_keeps_small_jobs_on_the_cpu():
    compiled = treadle.jit(smooth)
    assert compiled.target_for(np.ones(100), 10) == "cpu"
    assert "ms on a GPU, with transfers." in compiled.explain(np.ones(100), 10)
    assert "would gain too little" not in compiled.explain(np.ones(1 << 20), 100_000)
