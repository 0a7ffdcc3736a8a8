"""Descriptions of the chiplets and the network that `simulate` runs a function on."""

import math
import os
from dataclasses import dataclass
from typing import Any, Self

from treadle import _native


@dataclass(frozen=True)
class Chiplet:
    """How fast a chiplet is, in bytes and seconds. The first three figures are enough."""

    flops: float
    """Additions of float64s in a second."""
    bandwidth: float
    """To and from its memory."""
    capacity: float = math.inf
    """Of that memory. A call whose arrays need more raises MemoryError."""
    name: str = "chiplet"
    matrix_multiply_adds: float | None = None
    """In a second of a large float64 matrix product; by default half of `flops`."""
    serial_flops: float = 1e9
    """Where each operation waits for the one before."""
    cores: float = 1
    core_bandwidth: float | None = None
    """What one core gets of `bandwidth`; by default its share."""
    cache: float = 0
    """Of each core."""
    cache_bandwidth: float | None = None
    """Of each core; by default four times `core_bandwidth`."""
    launch_time: float = 0
    """To start a parallel statement on all cores."""
    step_time: float | None = None
    """To start one on a single core; by default `launch_time`."""
    routine_time: float = 0
    """To call a library routine."""
    call_time: float = 0
    """To call the function."""
    message_time: float = 0
    """That it spends on sending a message, besides the time that the bytes take to leave."""
    message_bandwidth: float = math.inf
    """At which it copies data into and out of messages, unless the links do that for it."""
    write_cost: float = 1
    """Of writing a byte that it has not read, in bytes read: 2 if the cache fetches it first."""
    tile_bandwidth: float | None = None
    """Of a core's loads and stores in a stencil's tile; by default `cache_bandwidth`."""
    tiles_in_place: bool = False
    """Whether those tiles are whole rows, as on a CPU, or else overlap, as on a GPU."""

    def __post_init__(self) -> None:
        for field, value in self.figures().items():
            may_be_zero = field in ("cache", "tiles_in_place") or field.endswith("_time")
            finite = math.isfinite(value) or field in ("capacity", "message_bandwidth")
            if not (finite and (value > 0 or (may_be_zero and value == 0))):
                raise ValueError(f"a chiplet's {field} cannot be {value}")

    def figures(self) -> dict[str, float]:
        """All its numbers, with the defaults worked out."""
        core_bandwidth = self.core_bandwidth or self.bandwidth / (self.cores or 1)
        defaults = {
            "matrix_multiply_adds": self.flops / 2,
            "core_bandwidth": core_bandwidth,
            "cache_bandwidth": 4 * core_bandwidth,
            "tile_bandwidth": self.cache_bandwidth or 4 * core_bandwidth,
            "step_time": self.launch_time,
        }
        given = {key: value for key, value in vars(self).items() if key != "name"}
        return {key: defaults[key] if value is None else value for key, value in given.items()}

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """One of "core", "cpu", "gpu-tile" and "h100", with any of its figures changed.

        A change of `bandwidth` or `flops` takes along the figures that would otherwise hide it.
        """
        gpu = _native.gpu_figures() | {"tile_bandwidth": 1e12}
        cpu = {"write_cost": 2, "tile_bandwidth": 100e9, "tiles_in_place": True}
        eighth = {
            key: gpu[key] / 8 for key in ("flops", "bandwidth", "matrix_multiply_adds", "cores")
        }
        presets: dict[str, dict[str, Any]] = {
            "core": _native.cpu_figures(1) | cpu | {"capacity": 8e9},
            "cpu": _native.cpu_figures(8) | cpu | {"capacity": 64e9},
            "gpu-tile": gpu | eighth | {"capacity": 10e9},
            "h100": gpu | {"capacity": 80e9},
        }
        key = name.strip().lower()
        if key not in presets:
            raise ValueError(f"unknown chiplet {name!r}: the presets are {', '.join(presets)}")
        figures = presets[key]
        scaled = {
            follower: figures[follower] * changes[leader] / figures[leader]
            for leader, followers in _FOLLOWERS.items()
            if leader in changes
            for follower in followers
        }
        return cls(**{"name": key, **figures, **scaled, **changes})


@dataclass(frozen=True)
class Network:
    """What joins the chiplets. docs/network.md describes the links and the models."""

    topology: str | os.PathLike[str] = "mesh"
    """Either "mesh", "torus" or "ring", or a Graphviz file with a node for each chiplet."""
    link: str = "ucie-advanced"
    """A preset, settings, or both: "ucie-standard,delay=4"."""
    die: str = ""
    """Such as "2x2": cuts a grid into dies, with `die_link` between them."""
    die_link: str = ""
    ghz: float = 1.0
    """The clock that cycles are counted on."""
    model: str = "packet"
    """Or "router", which is slower and follows each flit."""
    channels: int = 3
    buffer: int = 12

    def __post_init__(self) -> None:
        if self.model not in ("packet", "router"):
            raise ValueError(f'unknown network model {self.model!r}: choose "packet" or "router"')
        if not (0 < self.ghz < math.inf and self.channels > 0 and self.buffer > 0):
            raise ValueError("a network's ghz, channels and buffer must be positive")

    @classmethod
    def named(cls, text: str) -> Self:
        """From a topology or a link alone."""
        is_topology = text.strip().lower() in _GRIDS or text.endswith((".gv", ".dot"))
        return cls(topology=text) if is_topology else cls(link=text)

    def settings(self, width: int, height: int) -> dict[str, Any]:
        """As the simulator takes them."""
        shapes = dict.fromkeys((*_GRIDS, "graph"), "")
        kind = str(self.topology).strip().lower()
        if kind in _GRIDS:
            shapes[kind] = str(width * height) if kind == "ring" else f"{width}x{height}"
        else:
            shapes["graph"] = os.fspath(self.topology)
        return vars(self) | shapes


_FOLLOWERS = {
    "bandwidth": ("core_bandwidth", "cache_bandwidth"),
    "flops": ("matrix_multiply_adds", "tile_bandwidth"),
}
_GRIDS = ("mesh", "torus", "ring")
