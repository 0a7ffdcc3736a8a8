"""The demo runs as it stands. tests/docs follows the manual."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_demo_agrees_with_numpy():
    assert "The results agree" in run(ROOT / "examples/heat.py", "--size=100", "--steps=9")


@pytest.mark.gpu
def test_the_manuals_graph_can_be_captured_at_the_first_call(tmp_path):
    pytest.importorskip("torch")
    section = (ROOT / "docs/python.md").read_text().split("## CUDA graphs")[1]
    program = re.search(r"(?s)```python\n(.*?)```", section)[1]
    assert "\ncentre(a)" in program
    (tmp_path / "graph.py").write_text(program.replace("\ncentre(a)", "\n"))
    run(tmp_path / "graph.py")  # It asserts its own result.
