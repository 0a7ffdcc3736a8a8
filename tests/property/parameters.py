"""Random parameters, and several calls that give them different sizes."""

import itertools
from dataclasses import dataclass

from property.views import Array

DTYPES = ["float32"] * 3 + ["float64"] * 3 + ["int64", "int32", "int32", "int8", "uint8", "bool"]
# By rank. Those past 32 reach the vector loops, and more than one warp.
SIZES = {1: (5, 8, 13, 33, 70, 131, 300), 2: (4, 5, 7, 9, 16, 19, 35), 3: (4, 5, 6, 7, 9)}
CALLS = 3


@dataclass
class Parameters:
    arrays: list[Array]
    dtypes: dict[str, str]
    margins: tuple[int, ...]
    calls: tuple[str, ...]


def laid_out(rng, rank):
    """A function from sizes, and a maker of dense arrays, to an array of those sizes."""
    style = rng.choice(["dense"] * 5 + ["transposed", "strided", "strided"])
    steps = [rng.choice([1, 1, 2, -1, -2]) for _ in range(rank)]

    def make(sizes, dense):
        if style != "strided":
            return dense(sizes) if style == "dense" else dense(sizes[::-1]) + ".T"
        padded = tuple(size * abs(step) + 2 for size, step in zip(sizes, steps, strict=True))
        parts = (f"1:-1:{step}" if step > 0 else f"-2:0:{step}" for step in steps)
        return f"{dense(padded)}[{', '.join(parts)}]"

    return make


def _extents(rng, rank):
    """Two extents. In the last call they may be as small as 0."""
    smallest = rng.choice([0, 1, 2, 4, 4])
    return [
        (*rng.sample(SIZES[rank], CALLS - 1), rng.choice([smallest, smallest + 1, 6]))
        for _ in range(2)
    ]


def random_parameters(rng, more_dtypes):
    top_rank = rng.choice([1, 2, 2, 2, 3])
    extents = _extents(rng, top_rank)
    usual_dtype = rng.choice(["float64", "float64", "float32", "int64"])
    values = rng.choice(["quarters"] * 5 + ["any", "any", "gaps"])
    seeds = itertools.count(rng.randrange(1000))
    arrays, dtypes, texts = [], {}, []

    def dense(sizes):
        return f"array({next(seeds)}, {sizes}, {dtypes[name]!r}, {values!r})"

    for name in "abcd"[: rng.randint(2, 4)]:
        twin = rng.choice(arrays) if arrays and rng.random() < 0.5 else None
        rank = rng.randint(1, top_rank) if arrays else top_rank
        shape = twin.shape if twin else tuple(rng.choices(extents, k=rank))
        aliased = twin and rng.random() < 0.3
        own_dtype = usual_dtype if rng.random() < 0.7 else rng.choice([*DTYPES, *more_dtypes])
        dtypes[name] = dtypes[twin.text] if aliased else own_dtype
        make = laid_out(rng, len(shape))
        made = [make(sizes, dense) for sizes in zip(*shape, strict=True)]
        if aliased:
            _alias(rng, made, texts[arrays.index(twin)], twin.text)
        arrays.append(Array(name, shape))
        texts.append(made)

    margins = tuple(rng.choice([0, 1, 2, 2, 3]) for _ in range(CALLS))
    calls = []
    for call, margin in enumerate(margins):
        named = [f"{array.text} := {made[call]}" for array, made in zip(arrays, texts, strict=True)]
        calls.append(f"({', '.join(named)}, {margin}, {rng.choice([0.5, -1.25, 3.0])})")
    return Parameters(arrays, dtypes, margins, tuple(calls))


def _alias(rng, made, twins, twin):
    """In most calls, makes an argument share memory with the earlier one that is called `twin`."""
    for call in range(CALLS):
        if rng.random() < 0.25:
            continue
        # A strided twin has a spare row before it, so that the two can lie one row apart.
        base, found, rest = twins[call].partition(")[1:-1:")
        if base.startswith("array(") and found:
            made[call] = f"{twin}.base[0:-2:{rest}"
        else:
            made[call] = rng.choice([twin, twin + "[::-1]"])
