"""Draws the README's plot from the tables under docs/performance: `python bench/plot.py`.

A table is drawn if `<!-- plot ORDER: what was run; beside what -->` stands ahead of it. Its first
column headed "ratio" or "speedup" gives the dots.
"""

import argparse
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

# No background is drawn, so these must show on white and on black.
_INK, _DOT, _MEAN = "#777f89", "#2f86e0", "#d9640c"
_MARKED_TABLE = re.compile(r"<!-- plot (\d+): (.*); (.*) -->\s*((?:\|.*\n)+)")


@dataclass(frozen=True, order=True)
class Row:
    """One table's ratios."""

    order: int
    subject: str
    peers: str
    ratios: list[float]


def rows_in(page: str) -> list[Row]:
    """The marked tables of a page. A program with no ratio is left out."""
    rows = []
    for order, subject, peers, table in _MARKED_TABLE.findall(page):
        head, _, *body = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
        column = next(k for k, title in enumerate(head) if title in ("ratio", "speedup"))
        # A bold cell is a mean of the others.
        cells = [line[column] for line in body if line[column] and "**" not in line[column]]
        ratios = [float(re.sub("[,\N{MULTIPLICATION SIGN}]", "", cell)) for cell in cells]
        rows.append(Row(int(order), subject, peers, ratios))
    return rows


def _times(ratio: float) -> str:
    return f"{ratio:,.{1 if ratio < 10 and ratio % 1 else 0}f}\N{MULTIPLICATION SIGN}"


def draw(rows: list[Row]) -> Figure:
    """A line of dots for each row, on a logarithmic axis, with the geometric mean marked."""
    figure = Figure(figsize=(8.6, 0.62 * len(rows) + 0.8), layout="constrained")
    axes = figure.add_subplot(xscale="log", ylim=(len(rows) - 0.5, -0.6), yticks=[])
    beside = axes.get_yaxis_transform()
    for y, row in enumerate(rows):
        spread = np.arange(len(row.ratios)) * 0.618 % 1 - 0.5
        axes.scatter(sorted(row.ratios), y + 0.4 * spread, s=18, c=_DOT, alpha=0.7, linewidths=0)
        mean = statistics.geometric_mean(row.ratios)
        axes.vlines(mean, y - 0.3, y + 0.3, color=_MEAN, linewidth=2.5)
        axes.text(
            1.01,
            y,
            _times(mean),
            transform=beside,
            color=_MEAN,
            size=13,
            weight="bold",
            va="center",
        )
        axes.text(-0.02, y - 0.04, row.subject, transform=beside, ha="right", weight="bold")
        axes.text(-0.02, y + 0.27, row.peers, transform=beside, ha="right", size=9)
    axes.axvline(1, color=_INK, linewidth=1)
    axes.xaxis.set_major_formatter(lambda ratio, _: _times(ratio))
    axes.set_xlabel(
        "times as fast; each dot is a program, and each bar a geometric mean", color=_INK
    )
    axes.tick_params(which="both", colors=_INK, length=0)
    axes.grid(axis="x", color=_INK, alpha=0.25)
    axes.spines[:].set_visible(False)
    return figure


def main() -> None:
    """Writes the plot, and prints each row's mean."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=Path, default="docs/performance", metavar="FOLDER")
    parser.add_argument("--out", type=Path, default="docs/performance/summary.svg", metavar="FILE")
    options = parser.parse_args()
    rows = sorted(row for page in options.pages.glob("*.md") for row in rows_in(page.read_text()))
    if not rows:
        parser.error(f"no page in {options.pages} has a table that is marked for the plot")
    # With a fixed salt and no date, the same tables give the same file.
    with matplotlib.rc_context({"text.color": _INK, "svg.hashsalt": "treadle"}):
        draw(rows).savefig(options.out, transparent=True, metadata={"Date": None})
    for row in rows:
        mean = statistics.geometric_mean(row.ratios)
        print(f"{mean:7.2f}  {len(row.ratios):3} programs  {row.subject}; {row.peers}")


if __name__ == "__main__":
    main()
