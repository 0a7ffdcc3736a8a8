"""The disk cache, as compiled functions use it. tests/driver has the tests of its files."""

import subprocess
import sys

import numpy as np
import pytest

import treadle

OFFSET = 1.0

PROGRAM = """
import numpy as np, treadle

@treadle.jit(target="cpu")
def total(a):
    return (a * {factor}).sum()

print(total(np.arange(5.0)), total.statistics.from_disk)
"""


def start(script, factor):
    if not script.exists() or f"* {factor})" not in script.read_text():
        script.write_text(PROGRAM.format(factor=factor))
    return subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True)


def printed(process):
    return process.communicate(timeout=300)[0].split()


def offset(a):
    return a + OFFSET


def call_afresh(**options):
    """The result of a new compiled function, and whether it came from disk."""
    compiled = treadle.jit(offset, target="cpu", **options)
    return compiled(np.zeros(1)).item(), bool(compiled.statistics.from_disk)


def test_another_process_finds_the_program_until_its_source_changes(cache_folder, tmp_path):
    script = tmp_path / "model.py"
    assert printed(start(script, 2)) == ["20.0", "0"]
    assert printed(start(script, 2)) == ["20.0", "1"]
    assert printed(start(script, 3)) == ["30.0", "0"]


def test_sixteen_processes_at_once(cache_folder, tmp_path):
    processes = [start(tmp_path / "model.py", 2) for _ in range(16)]
    assert [printed(process)[0] for process in processes] == ["20.0"] * 16
    assert len(list(cache_folder.iterdir())) == 1


def test_a_changed_global_is_seen(cache_folder, monkeypatch):
    assert call_afresh() == (1, False)
    monkeypatch.setitem(globals(), "OFFSET", 5.0)
    assert call_afresh()[0] == 5


def test_options_and_the_compilers_flags_are_part_of_the_key(cache_folder, monkeypatch):
    assert [call_afresh(), call_afresh()] == [(1, False), (1, True)]
    assert call_afresh(fastmath=True) == (1, False)
    monkeypatch.setenv("CC", "cc -DANOTHER")
    assert call_afresh() == (1, False)


def test_a_damaged_entry_is_replaced_and_harms_no_loaded_program(cache_folder):
    call_afresh()
    loaded = treadle.jit(offset, target="cpu")
    loaded(np.zeros(1))
    (entry,) = cache_folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    assert loaded(np.zeros(1)).item() == 1
    assert [call_afresh(), call_afresh()] == [(1, False), (1, True)]


def test_a_folder_that_others_can_write_is_not_used(cache_folder):
    call_afresh()
    cache_folder.chmod(0o777)
    with pytest.warns(RuntimeWarning, match="chmod 700"):
        assert call_afresh() == (1, False)


def test_a_home_that_cannot_hold_the_cache_costs_only_time(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "file"))
    for name in "TREADLE_CACHE_DIR", "XDG_CACHE_HOME":
        monkeypatch.delenv(name, raising=False)
    assert [call_afresh(), call_afresh()] == [(1, False), (1, False)]


def test_a_limit_of_zero_turns_it_off(cache_folder, monkeypatch):
    monkeypatch.setenv("TREADLE_CACHE_MB", "0")
    assert [call_afresh(), call_afresh()] == [(1, False), (1, False)]
    assert not cache_folder.exists()
    monkeypatch.setenv("TREADLE_CACHE_MB", "1GB")
    with pytest.raises(ValueError, match='TREADLE_CACHE_MB is "1gb"'):
        call_afresh()


def test_a_similar_trip_count_finds_the_same_program(cache_folder):
    def double(a, steps):
        for _ in range(steps):
            a *= 2

    for steps, from_disk in (8, 0), (11, 1):
        compiled, a = treadle.jit(double, target="cpu"), np.ones(1)
        compiled(a, steps)
        assert (a.item(), compiled.statistics.from_disk) == (2**steps, from_disk)
