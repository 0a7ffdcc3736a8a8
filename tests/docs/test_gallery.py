"""The gallery's programs agree with NumPy and draw their pictures, at a small size."""

import importlib
import runpy
import sys

import matplotlib.image
import numpy as np
import pytest

import treadle
from c_programs import cc, needs_cc, run
from pages import ROOT

GALLERY = ROOT / "examples" / "gallery"
# The function, its smallest telling arguments, and the error that its iterations may grow to.
PROGRAMS = {
    "black_hole": ("photograph", lambda m: (12, 6, 0.15), 1e-9),
    "bridge": ("optimise", lambda m: (*m.half_span(10)[:-1], 2), 1e-4),
    "butterfly": ("hall_conductance", lambda m: (*m.grid(12)[:-1], 100), 0),
    "rivers": ("erode", lambda m: (*m.island(14)[:-1], 4), 1e-12),
    "snowflake": ("grow", lambda m: (*m.seed(14)[:-1], 15), 0),
}


@pytest.fixture(autouse=True)
def gallery_on_path(monkeypatch):
    monkeypatch.syspath_prepend(GALLERY)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_agrees_with_numpy(name, target):
    module = importlib.import_module(name)
    function, arguments, tolerance = PROGRAMS[name]
    plain = getattr(module, function)
    expected = plain(*arguments(module))
    assert len(np.unique(expected)) > 2
    actual = treadle.jit(plain, target=target)(*arguments(module))
    np.testing.assert_allclose(actual, expected, rtol=tolerance)


@pytest.mark.parametrize("name", sorted({p.stem for p in GALLERY.glob("*.py")} - {"runner"}))
def test_a_program_draws_its_picture(name, tmp_path, monkeypatch, capsys):
    picture = tmp_path / "picture.png"
    monkeypatch.setattr(sys, "argv", [name, "--size=24", "--numpy", f"--out={picture}"])
    runpy.run_path(GALLERY / f"{name}.py", run_name="__main__")
    assert len(np.unique(matplotlib.image.imread(picture))) > 5
    assert float(capsys.readouterr().out.split("difference is")[1].split()[0]) < 1e-4


@needs_cc
def test_the_pendulum_has_gccs_picture(tmp_path):
    source = GALLERY / "pendulum.c"
    cc("--treadle-target=cpu", source, "-lm", "-o", tmp_path / "ours")
    run("gcc", "-ffp-contract=off", source, "-lm", "-o", tmp_path / "theirs")
    both = "./ours 24 > ours.ppm && ./theirs 24 > theirs.ppm"
    assert "run on cpu" in run("sh", "-c", both, cwd=tmp_path, TREADLE_EXPLAIN="1").stderr
    assert (tmp_path / "ours.ppm").read_bytes() == (tmp_path / "theirs.ppm").read_bytes()
    assert matplotlib.image.imread(tmp_path / "ours.ppm").shape == (24, 24, 3)
