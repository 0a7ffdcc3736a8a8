"""A Python file means the same to `treadle view` and `treadle bench`, however it was saved."""

import sys

import numpy as np
import pytest
from treadle.bench.listed import ListedSuite

import treadle
from treadle import _view_command

SOURCE = """import numpy as np
def scaled(a, k):
    b = (a +  # Déjà vu.

         1) * k
    return b.sum()
CASES = [(scaled, lambda size: (np.arange(4.0), 3))]
"""
SAVED = {
    "windows": SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
    "carriage returns": SOURCE.replace("\n", "\r").encode(),
    "latin-1": ("# coding: latin-1\n\f\n" + SOURCE.rstrip()).encode("latin-1"),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_file_is_viewed_and_listed(tmp_path, monkeypatch, saved):
    path, page = tmp_path / "My Model.PY", tmp_path / "page.html"
    path.write_bytes(saved)
    case = ListedSuite(path).load("scaled", "S")
    assert treadle.jit(case.function, target="interpreter")(np.arange(4.0), 3) == 30

    monkeypatch.setattr(sys, "path", [*sys.path])
    words = [str(path), "scaled(np.ones(4), 3)", "--target=cpu", f"--output={page}"]
    monkeypatch.setattr(sys, "argv", ["view", *words])
    _view_command.main()
    text = page.read_text(encoding="utf-8")
    assert "Déjà vu" in text or r"D\u00e9j\u00e0 vu" in text
