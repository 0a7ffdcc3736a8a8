"""The README's plot is read from the tables of the manual."""

import sys
from xml.etree import ElementTree

from treadle.bench import plot

from pages import ROOT

PAGE = """
| kernel | ratio |
| --- | --: |
| unmarked | 7 |

<!-- plot 2: some kernels; beside a peer -->
| kernel | ms | speedup | ratio |
| --- | --: | --: | --: |
| `a` | 5 | 1,200 | 3 |
| `b` | 6 | 0.9\N{MULTIPLICATION SIGN} | 4 |
| `c` | fails | | |
| **mean** | | **33** | |
"""


def test_a_marked_table_gives_its_first_ratios():
    assert plot.rows_in(PAGE) == [plot.Row(2, "some kernels", "beside a peer", [1200, 0.9])]


def test_the_manuals_tables_can_be_drawn(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "argv", ["plot", f"--out={tmp_path / 'plot.svg'}"])
    plot.main()
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")
    assert "NPBench" in capsys.readouterr().out
