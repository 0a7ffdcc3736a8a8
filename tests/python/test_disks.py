"""A disk that is full. A limit on the size of files stands in for it, since that needs no root."""

import errno
import resource
from contextlib import contextmanager

import numpy as np
import pytest

import treadle


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def increment(a):
    return a + 1


def test_a_full_temporary_folder_is_named_and_left_empty(cache_folder, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    compiled = treadle.jit(increment, target="cpu")
    with room_for(12_000), pytest.raises(OSError, match=r"write in .*tmp \(set TMPDIR") as caught:
        compiled(np.ones(2))
    assert caught.value.errno == errno.EFBIG
    assert not [*(tmp_path / "tmp").iterdir(), *cache_folder.iterdir()]
    assert compiled(np.ones(2)).tolist() == [2, 2]


def test_an_export_that_does_not_fit_leaves_the_last_one_whole(tmp_path):
    exported = treadle.jit(increment, target="cpu").export(np.ones(2), path=tmp_path / "libf.so")
    before = {file: file.read_bytes() for file in exported}
    with room_for(12_000), pytest.raises(OSError, match="File too large"):
        exported.write(bytes(20_000), "")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
