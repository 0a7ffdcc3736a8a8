"""The command line of `treadle bench`."""

import argparse
import importlib.util
import json
import platform
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

import treadle

from .case import Suite
from .frameworks import PEERS, require_gpu
from .latency import measure_latency
from .listed import ListedSuite
from .measure import Settings
from .npbench import NPBench
from .own import OwnSuite
from .report import Table, duration, mean_speedups
from .worker import measure_all

_LATENCY = "latency"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "treadle bench", description="Checks and times Treadle beside NumPy and other peers."
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the benchmarks to run (default: all)")
    add("--list", action="store_true", help="print the names and stop")
    add("--npbench", type=Path, metavar="PATH", help="run those of this NPBench checkout")
    add("--programs", type=Path, metavar="FILE", help="run the CASES of this Python file")
    add("--preset", choices=["S", "M", "L", "paper"], default="M", help="the size (default: M)")
    add("--target", choices=["cpu", "cuda"], default="cpu", help="where to run (default: cpu)")
    add("--arrays", choices=["host", "device"], help="where they lie (default: with the target)")
    add("--fastmath", action="store_true", help="compile with fastmath=True")
    add(
        "--validate",
        choices=["numpy", "cpu", "none"],
        default="numpy",
        help="what gives the right answer: NumPy (default), Treadle's CPU target, or nothing",
    )
    add("--skip-numpy", action="store_true", help="do not time NumPy")
    add("--peer", choices=PEERS, action="append", default=[], help="time it too; may be repeated")
    add("--repeat", type=int, default=10, metavar="N", help="the most calls to time (default: 10)")
    add("--seconds", type=float, default=2, help="time no more calls after this (default: 2)")
    add("--timeout", type=float, default=600, help="seconds for one benchmark (default: 600)")
    add("--peer-timeout", type=float, default=200, help="and for a peer on the CPU (default: 200)")
    add("--jobs", type=int, default=1, metavar="N", help="make N inputs and references at once")
    add("--skip-roofline", action="store_true", help="do not measure the machine's limits")
    add("--json", type=Path, metavar="FILE", help="also write the results there")
    return parser


def _suite(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Suite:
    if options.npbench and options.programs:
        parser.error("give --npbench or --programs, not both")
    if options.npbench:
        if not NPBench(options.npbench).names():
            parser.error(f"{options.npbench} is no NPBench checkout: it has no bench_info/*.json")
        return NPBench(options.npbench)
    if options.programs:
        if not options.programs.is_file() or not ListedSuite(options.programs).names():
            parser.error(f"{options.programs} is no Python file with a list named CASES")
        return ListedSuite(options.programs)
    return OwnSuite()


def _settings(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Settings:
    arrays = options.arrays or ("device" if options.target == "cuda" else "host")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    for peer in options.peer:
        if importlib.util.find_spec(peer) is None:
            parser.error(f"{peer} is not installed")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent}")
    if options.target == "cuda" or arrays == "device":
        require_gpu(parser)
    return Settings(
        preset=options.preset,
        target=options.target,
        arrays=arrays,
        validate=options.validate,
        time_numpy=not options.skip_numpy,
        peers=options.peer,
        repeat=options.repeat,
        seconds=options.seconds,
        fastmath=options.fastmath,
        roofline=None if options.skip_roofline else treadle.Roofline.measure(options.target),
        peer_limit=options.peer_timeout,
    )


def main(argv: list[str]) -> int:
    """Returns 1 if Treadle failed a benchmark or got it wrong."""
    parser = _parser()
    options = parser.parse_intermixed_args(argv)
    suite = _suite(parser, options)
    known = suite.names() + ([_LATENCY] if isinstance(suite, OwnSuite) else [])
    if options.list:
        print("\n".join(known))
        return 0
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no benchmark {unknown[0]}; the names are {', '.join(known)}")
    chosen = options.names or known
    names = [name for name in chosen if name != _LATENCY]
    settings = _settings(parser, options)

    peers = ["numpy"] * settings.time_numpy + settings.peers
    table = Table(names, peers)
    print(f"Preset {settings.preset} on {settings.target}, with arrays on the {settings.arrays}.")
    if limits := settings.roofline:
        print(
            f"Roofline: {limits.bytes_per_second / 1e9:.0f} GB/s, and"
            f" {limits.double_operations_per_second / 1e9:.0f} GFLOP/s in float64."
        )
    rows = []
    if names:
        print(table.head(), flush=True)
        for row in measure_all(suite, names, settings, options.timeout, options.jobs):
            rows.append(row)
            print(table.row(row), flush=True)
        print(table.summary(rows), flush=True)
    latency = {}
    if _LATENCY in chosen:
        latency = measure_latency(settings.target, settings.arrays == "device")
        print("\n".join(f"{what}: {duration(seconds)}" for what, seconds in latency.items()))

    if options.json:
        versions = {"treadle": treadle.__version__, "numpy": np.__version__}
        record = {
            "versions": versions | {"python": platform.python_version()},
            "settings": asdict(settings),
            "benchmarks": [asdict(row) for row in rows],
            "speedups": {peer: mean for peer, (mean, _) in mean_speedups(rows, peers).items()},
            "latency": latency,
        }
        options.json.write_text(json.dumps(record, indent=2) + "\n")
    return 0 if all(row.results["treadle"].counts for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
