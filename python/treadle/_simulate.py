"""treadle.simulate, and its reports."""

import json
import os
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from treadle import _native
from treadle._jit import Function
from treadle._mesh import Mesh, Partitioned, mesh_name, steps_or_zero
from treadle._package import Chiplet, Network

Chiplets = Chiplet | str | Sequence[Chiplet | str] | Callable[[int, int], Chiplet | str]


class LineUse(NamedTuple):
    """What one source line took: mean cycles over the chiplets, and what all of them sent."""

    file: str
    line: int
    text: str
    compute: float
    communication: float
    waiting: float
    bytes_sent: int
    messages: int


class ChipletUse(NamedTuple):
    """How one chiplet spent its cycles, what it sent, and the most bytes that its arrays took."""

    compute: int
    communication: int
    waiting: int
    bytes_sent: int
    messages: int
    memory: int


class Report:
    """What a simulated call returned, and how long it took. Printing it gives a summary."""

    def __init__(self, result: Any, outcome: _native.Outcome, ghz: float):
        self._outcome = outcome
        self.result = result
        """What the function returned; None if only its timing was simulated."""
        self.cycles = outcome.cycles
        """Of the network's clock, until the last chiplet was done."""
        self.seconds = self.cycles / ghz * 1e-9
        self.joules = outcome.picojoules * 1e-12
        """That the links took."""
        self.lines = [LineUse(*line) for line in outcome.lines()]
        self.chiplets = [ChipletUse(*row) for row in outcome.chiplets()]
        """In the order of x + y * width."""
        self.bytes_sent = sum(each.bytes_sent for each in self.chiplets)
        self.messages = sum(each.messages for each in self.chiplets)
        self.memory = max(each.memory for each in self.chiplets)
        """The most bytes that one chiplet's arrays took at once."""

    def _by_line(self) -> str:
        rows = [f"{'compute':>14}{'communication':>15}{'waiting':>14}{'bytes sent':>16}  line"]
        rows += [
            f"{use.compute:14,.0f}{use.communication:15,.0f}{use.waiting:14,.0f}"
            f"{use.bytes_sent:16,}  {Path(use.file).name}:{use.line}: {use.text.strip()}"
            for use in self.lines
        ]
        return "\n".join(rows)

    def __str__(self) -> str:
        return (
            f"{self.cycles:,} cycles ({self.seconds:.3g} s); {self.bytes_sent:,} bytes sent; "
            f"at most {self.memory:,} bytes on a chiplet\n\n"
            f"Cycles by line, as the mean over the chiplets:\n{self._by_line()}\n\n"
            + self._outcome.text()
        )

    def __repr__(self) -> str:
        return f"<treadle.Report of {self.cycles:,} cycles on {len(self.chiplets)} chiplets>"

    def json(self, path: str | os.PathLike[str] | None = None) -> str:
        """All of it but the result, as `treadle sim --json` has it, with "lines" and "memory"."""
        document = json.loads(self._outcome.json())
        document["lines"] = [use._asdict() for use in self.lines]
        document["memory"] = [each.memory for each in self.chiplets]
        return _written(json.dumps(document), path)

    def html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One page with a timeline, a heat map of the links, and the time by line."""
        table = (
            f'<h2>Cycles by line</h2><pre style="overflow-x:auto">{escape(self._by_line())}</pre>'
        )
        heading = "<h2>Chiplets</h2>"
        return _written(self._outcome.html().replace(heading, table + heading, 1), path)

    def trace(self, path: str | os.PathLike[str]) -> None:
        """Writes a trace for ui.perfetto.dev, with a cycle shown as a nanosecond."""
        self._outcome.write_trace(path)


def _written(text: str, path: str | os.PathLike[str] | None) -> str:
    if path is not None:
        Path(path).write_text(text, encoding="utf-8")
    return text


class Simulation(Partitioned):
    """A function on a package of chiplets. Make one with `simulate`."""

    def __init__(
        self,
        function: Callable[..., Any],
        native: _native.MeshFunction,
        chiplets: Chiplets,
        network: Network,
    ):
        super().__init__(function, native)
        width, height = native.grid
        given = _one_for_each(chiplets, width, height)
        kinds = {each: number for number, each in enumerate(dict.fromkeys(given))}
        self._ghz = network.ghz
        self._package = _native.Package()
        for each in kinds:
            kind = Chiplet.preset(each) if isinstance(each, str) else each
            self._package.add_kind(kind.name, kind.figures())
        self._package.kind_of_rank = [kinds[each] for each in given]
        self._package.set_network(network.settings(width, height))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Report:
        """Runs the function, which changes its arguments as it would anywhere."""
        return Report(*_native.simulate(self._native, self._package, args, kwargs), self._ghz)

    def __repr__(self) -> str:
        return f"<treadle.simulate({self.__wrapped__!r}, mesh={self.mesh!r})>"


def _one_for_each(chiplets: Chiplets, width: int, height: int) -> list[Chiplet | str]:
    if isinstance(chiplets, Chiplet | str):
        return [chiplets] * (width * height)
    if callable(chiplets):
        chiplets = [chiplets(x, y) for y in range(height) for x in range(width)]
    if len(chiplets) != width * height:
        raise ValueError(f"the mesh has {width * height} chiplets, and {len(chiplets)} are given")
    for each in chiplets:
        if not isinstance(each, Chiplet | str):
            raise TypeError(f"a chiplet is a treadle.Chiplet or a preset's name, not {each!r}")
    return list(chiplets)


def simulate(
    function: Callable[..., Any],
    /,
    *,
    mesh: Mesh,
    chiplet: Chiplets = "gpu-tile",
    network: Network | str = "mesh",
    timing_only: bool = False,
    halo_steps: int | None = None,
    target: str = "cpu",
) -> Simulation:
    """Splits a function as `jit(mesh=...)` does, to run it on simulated chiplets.

    Args:
        function: A NumPy function, plain or from `jit`.
        mesh: Such as "4x4".
        chiplet: A `Chiplet` or a preset's name; one for each chiplet, in the order of
            x + y * width; or a function of x and y that returns one.
        network: A `Network`, or just its topology or its link.
        timing_only: Skips the arithmetic that control flow does not depend on. There is then no
            result, and no argument changes.
        halo_steps: As for `jit`.
        target: What does the arithmetic: "cpu", or for debugging one of the interpreters.
    """
    if isinstance(function, Function | Partitioned):
        function = function.__wrapped__
    if not callable(function):
        raise TypeError(f"simulate takes a function. Got {function!r}")
    if target.lower() == "cuda":
        raise ValueError('a simulation computes on the CPU: model a GPU with chiplet="h100"')
    purpose = _native.Purpose.TIMING if timing_only else _native.Purpose.SIMULATION
    native = _native.MeshFunction(
        function, target, "", False, 0, mesh_name(mesh), steps_or_zero(halo_steps), purpose
    )
    links = network if isinstance(network, Network) else Network.named(os.fspath(network))
    return Simulation(function, native, chiplet, links)
