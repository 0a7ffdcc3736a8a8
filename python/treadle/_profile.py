"""What Function.profile gives."""

import functools
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from treadle._roofline import Roofline


class Line(NamedTuple):
    """A line of the user's program."""

    file: str
    number: int
    text: str

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.number}: {self.text.strip()}"


class Row(NamedTuple):
    """The work of lines that ran as one, or the transfers of one thing in one direction."""

    lines: tuple[Line, ...]
    transfer: str
    """Such as "u to the GPU"; empty for work."""
    runs: int
    seconds: float
    bytes: float
    operations: float
    at_least: bool
    """Whether the data decide how much is done, so that the last two are lower bounds."""

    @property
    def labels(self) -> list[str]:
        if not self.transfer:
            return [str(line) for line in self.lines]
        return [", ".join([self.transfer, *map(str, self.lines)])]


@functools.cache
def _measured_roofline(target: str) -> Roofline:
    return Roofline.measure(target, mebibytes=256)


@dataclass(repr=False)
class Profile:
    """Where the time of one call went. It prints as a table."""

    name: str
    result: Any
    """What the call returned."""
    target: str
    seconds: float
    work: list[Row]
    """In the order of the source."""
    transfers: list[Row]
    _spans: list[tuple[Row, float, float]]
    _is_single: bool

    @classmethod
    def _of(cls, name: str, measured: tuple[Any, ...]) -> "Profile":
        result, target, is_single, seconds, native_rows, native_spans = measured
        rows = [Row(tuple(map(Line._make, lines)), *rest) for lines, *rest in native_rows]
        work = sorted(row for row in rows if not row.transfer)
        transfers = [row for row in rows if row.transfer]
        spans = [(rows[row], start, length) for row, start, length in native_spans]
        return cls(name, result, target, seconds, work, transfers, spans, is_single)

    @functools.cached_property
    def roofline(self) -> Roofline:
        """The target's limits, which a process measures when it first needs them. It can be set."""
        return _measured_roofline(self.target)

    def share_of_roofline(self, row: Row) -> float:
        """The least time that the row's work could take from main memory, over the time it took."""
        least = self.roofline.least_seconds(row.operations, row.bytes, self._is_single)
        return least / row.seconds if row.seconds else 0.0

    def trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the timeline as JSON for ui.perfetto.dev, with transfers on a track apart."""
        events: list[dict[str, Any]] = [
            {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": self.name}},
            *(
                {"ph": "M", "pid": 1, "tid": tid, "name": "thread_name", "args": {"name": name}}
                for tid, name in ((1, self.target), (2, "transfers"))
            ),
        ]
        # Perfetto's reader refuses a string that ends in a backslash, and decodes no \u escape.
        names = {row: "; ".join(row.labels).rstrip("\\ ") for row in self.work + self.transfers}
        for row, start, seconds in self._spans:
            track = 2 if row.transfer else 1
            times = {"ts": round(1e6 * start, 3), "dur": round(1e6 * seconds, 3)}
            events.append({"ph": "X", "pid": 1, "tid": track, "name": names[row], **times})
        text = json.dumps({"displayTimeUnit": "ns", "traceEvents": events}, ensure_ascii=False)
        Path(path).write_text(text, encoding="utf-8")

    def _time(self, seconds: float) -> str:
        return f"{1e3 * seconds:10.3f} {seconds / self.seconds if self.seconds else 0:6.0%}"

    def _table_lines(self, row: Row) -> list[str]:
        bound = "≥" if row.at_least else ""
        rate = row.bytes / row.seconds if row.seconds else 0
        share = "" if row.transfer else f"{bound}{self.share_of_roofline(row):.0%}"
        figures = (
            f"{self._time(row.seconds)} {row.runs:8,} {f'{bound}{row.bytes / 1e6:,.2f}':>11}"
            f" {f'{bound}{rate / 1e9:,.1f}':>9} {share:>9}"
        )
        first, *others = row.labels
        return [f"{figures}  {first}", *(f"{'':{len(figures)}}  {label}" for label in others)]

    def __repr__(self) -> str:
        head = f"{'ms':>10} {'share':>6} {'runs':>8} {'MB':>11} {'GB/s':>9} {'roofline':>9}"
        lines = [f"{self.name} took {1e3 * self.seconds:.3f} ms on {self.target}.", head]
        for row in self.work:
            lines += self._table_lines(row)
        rest = max(self.seconds - sum(row.seconds for row in self.work + self.transfers), 0)
        lines.append(f"{self._time(rest):{len(head)}}  between the lines")
        if self.transfers:
            lines.append("Transfers:")
        for row in self.transfers:
            lines += self._table_lines(row)
        limits = self.roofline
        lines.append(
            f"The roofline is {limits.bytes_per_second / 1e9:,.0f} GB/s, and"
            f" {1 / limits.least_seconds(1e9, 0, self._is_single):,.0f} GFLOP/s."
        )
        return "\n".join(lines)
