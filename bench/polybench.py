"""Checks and times `treadle cc` on a checkout of PolyBench/C, beside gcc and Clang with Polly."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import treadle

from .report import duration
from .timing import samples

_SIZES = ["MINI", "SMALL", "MEDIUM", "LARGE", "EXTRALARGE"]
_POLLY = ["-polly", "-polly-parallel", "-polly-vectorizer=stripmine"]
_PEERS = {
    "gcc": ["gcc"],
    "polly": [
        "clang-19",
        *(word for flag in _POLLY for word in ("-mllvm", flag)),
        "-l:libgomp.so.1",
    ],
}
_TREADLE = [str(Path(treadle.__file__).parent / "bin" / "treadle"), "cc"]


@dataclass
class Kernel:
    source: Path
    options: argparse.Namespace
    folder: Path

    def _build(self, compiler: list[str], size: str, mode: str) -> Path:
        utilities = self.options.checkout / "utilities"
        rounding = "-ffast-math" if self.options.fastmath else "-ffp-contract=off"
        flags = ["-O3", "-march=native", rounding, f"-D{size}_DATASET", f"-DPOLYBENCH_{mode}"]
        files = [str(self.source), str(utilities / "polybench.c")]
        program = self.folder / "program"
        command = [*compiler, *flags, f"-I{utilities}", *files, "-lm", "-o", str(program)]
        subprocess.run(command, check=True, capture_output=True, text=True)
        return program

    def _treadle(self, target: str) -> list[str]:
        return [*_TREADLE, f"--treadle-target={target}"]

    def verdict(self) -> str:
        """With a target chosen, since small loops would otherwise stay as they are."""
        target = "cpu" if self.options.target == "auto" else self.options.target
        ours, theirs = (
            _run(self._build(compiler, self.options.check, "DUMP_ARRAYS")).stderr
            for compiler in (self._treadle(target), _PEERS["gcc"])
        )
        if ours == theirs:
            return "identical"
        a, b = (
            np.array([float(word) for word in text.split() if word[-1].isdigit() and "." in word])
            for text in (ours, theirs)
        )
        # PolyBench prints two decimals.
        close = a.size == b.size > 0 and np.allclose(a, b, rtol=1e-4, atol=0.011, equal_nan=True)
        return "close" if close and self.options.fastmath else "WRONG"

    def _median(self, program: Path, **environment: str) -> float:
        times = samples(
            lambda: float(_run(program, **environment).stdout),
            most=self.options.repeat,
            seconds=self.options.seconds,
        )
        return statistics.median(times)

    def time_treadle(self) -> dict[str, float]:
        program = self._build(self._treadle(self.options.target), self.options.size, "TIME")
        with tempfile.TemporaryDirectory() as cache:
            first = float(_run(program, TREADLE_CACHE_DIR=cache).stdout)
            return {"first": first, "treadle": self._median(program, TREADLE_CACHE_DIR=cache)}

    def time_peer(self, peer: str) -> float:
        """Infinite if the peer crashes, as Polly does when it compiles adi."""
        try:
            return self._median(self._build(_PEERS[peer], self.options.size, "TIME"))
        except subprocess.CalledProcessError:
            return math.inf


def _run(program: Path, **environment: str) -> subprocess.CompletedProcess[str]:
    settings = os.environ | environment
    return subprocess.run([program], check=True, capture_output=True, text=True, env=settings)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m treadle.bench.polybench", description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path, help="a checkout of PolyBench/C 4.2.1")
    add("names", nargs="*", metavar="NAME", help="the kernels to run (default: all)")
    add("--size", choices=_SIZES, default="LARGE", help="the size to time (default: LARGE)")
    add("--check", choices=[*_SIZES, "none"], default="MEDIUM", help="the size to compare at")
    add("--target", choices=["auto", "cpu", "cuda"], default="auto")
    add("--fastmath", action="store_true", help="give every compiler -ffast-math")
    add("--peer", choices=_PEERS, action="append", default=[], help="time it too; may be repeated")
    add("--peer-times", type=Path, metavar="FILE", help="keeps the peers' times between runs")
    add("--repeat", type=int, default=5, metavar="N", help="the most runs to time (default: 5)")
    add("--seconds", type=float, default=1, help="time no more runs after this (default: 1)")
    return parser


def main(argv: list[str]) -> int:
    """Returns 1 if a kernel failed or was wrong."""
    parser = _parser()
    options = parser.parse_intermixed_args(argv)
    listing = options.checkout / "utilities" / "benchmark_list"
    if not listing.is_file():
        parser.error(f"{options.checkout} is no PolyBench checkout: it has no {listing.name}")
    sources = {Path(line).stem: options.checkout / line for line in listing.read_text().split()}
    if unknown := [name for name in options.names if name not in sources]:
        parser.error(f"there is no kernel {unknown[0]}; the names are {', '.join(sources)}")
    kept = options.peer_times
    known = json.loads(kept.read_text()) if kept and kept.exists() else {}

    def show(name: str, cells: list[str]) -> None:
        print(name.ljust(15) + "".join(cell.rjust(11) for cell in cells), flush=True)

    show("kernel", ["result", "first run", "treadle", *options.peer, "speedup"])
    failed = False
    speedups = []
    for name in options.names or sources:
        with tempfile.TemporaryDirectory() as folder:
            kernel = Kernel(sources[name], options, Path(folder))
            keys = {x: f"{name} {options.size} {x} {options.fastmath}" for x in options.peer}
            try:
                verdict = "-" if options.check == "none" else kernel.verdict()
                times = kernel.time_treadle()
                for peer, key in keys.items():
                    times[peer] = known[key] = known.get(key) or kernel.time_peer(peer)
            except subprocess.CalledProcessError as error:
                print(f"{name} FAILED: {error}\n{error.stderr}", flush=True)
                failed = True
                continue
        if kept:
            kept.write_text(json.dumps(known, indent=1) + "\n")
        failed |= verdict == "WRONG"
        cells = [duration(x) if x < math.inf else "failed" for x in times.values()]
        if keys:
            speedups.append(min(times[peer] for peer in keys) / times["treadle"])
        show(name, [verdict, *cells, f"{speedups[-1]:.2f}x" if keys else "-"])
    if speedups:
        mean = statistics.geometric_mean(speedups)
        print(f"Against the fastest peer: {mean:.2f}x, the geometric mean over {len(speedups)}.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
