"""A test program as text, so that it can be printed, shrunk and pasted into a test."""

import functools
import linecache
import math
from dataclasses import dataclass

import numpy as np


def array(seed, shape, dtype, values="quarters"):
    """Random elements. Sums of "quarters" are exact in any order; "gaps" adds NaN and infinity."""
    return _drawn(seed, shape, dtype, values).copy()


@functools.lru_cache(maxsize=16)
def _drawn(seed, shape, dtype, values):
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    if kind == "b":
        return rng.random(shape) < 0.5
    if kind in "iu":
        limit = 9 if values == "quarters" else np.iinfo(dtype).max
        return rng.integers(0 if kind == "u" else -limit, limit, shape, dtype)
    result = rng.uniform(-4, 4, shape) if values == "any" else rng.integers(-16, 17, shape) / 4
    if values == "gaps":
        result[rng.random(shape) < 0.1] = rng.choice([np.nan, np.inf, -np.inf])
    return result.astype(dtype)


def indented(lines):
    return ["    " + line for line in lines]


@dataclass(frozen=True)
class Program:
    """`source` defines `f`, which returns a pair: what is promised to the bit, and what is not.

    Each call is an expression that makes a tuple of arguments. Large calls are for compiled code.
    """

    source: str
    calls: tuple[str, ...]
    large_calls: tuple[str, ...] = ()

    def function(self):
        name = f"<program {hash(self.source):x}>"
        linecache.cache[name] = (len(self.source), None, self.source.splitlines(True), name)
        return define(compile(self.source, name, "exec"))

    def __str__(self):
        calls = (f"# f{call}" for call in self.calls + self.large_calls)
        return "\n".join([self.source, *calls])


def define(code, **names):
    scope = {"np": np, "math": math, "__name__": "program", **names}
    exec(code, scope)
    return scope["f"]


@functools.lru_cache(maxsize=16)
def _parsed(call):
    return compile(call, "<call>", "eval")


def arguments(call):
    return eval(_parsed(call), {"np": np, "array": array})


def enlarged_arguments(call):
    """Laid out alike, with millions of elements that are never touched."""
    rank = max(np.ndim(value) for value in arguments(call))
    factor = {1: 4096, 2: 64, 3: 16, 4: 8}[rank]

    def unwritten(_seed, shape, dtype, _values):
        return np.empty(np.multiply(shape, factor), dtype)

    return eval(call, {"np": np, "array": unwritten})
