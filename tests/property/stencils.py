"""Random time loops of stencils: 1 to 3 dimensions, several fields, boundary statements."""

import random

from property.program import Program

# By rank: shapes that the interpreter can afford and that span several tiles, then large ones.
SHAPES = {
    1: [(2500,), (1031,), (4099,), (777,)],
    2: [(41, 135), (70, 67), (23, 262), (131, 38)],
    3: [(9, 12, 70), (21, 19, 18), (35, 7, 33), (8, 37, 20)],
}
LARGE_SHAPES = {
    1: [(700_001,), (1 << 20,)],
    2: [(700, 1030), (1201, 515)],
    3: [(70, 90, 130), (131, 67, 66)],
}


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.rank = self.rng.choice([1, 2, 2, 2, 3])
        self.fields = ["u", "v", "p"][: self.rng.choice([1, 2, 2, 3])]
        self.radius = self.rng.choice([1, 1, 1, 2, 3])
        self.uniform = self.rng.random() < 0.5
        self.style = self.rng.choice(["slices"] * 4 + ["elements", "mixed"])

    def margins(self):
        """For each dimension, how many elements a statement leaves alone at each end."""
        if self.uniform:
            return [(self.radius, self.radius)] * self.rank
        return [tuple(self.rng.randint(0, self.radius) for _ in "lh") for _ in range(self.rank)]

    def offsets(self, margins):
        offsets = [self.rng.randint(-low, high) for low, high in margins]
        axis = self.rng.randrange(self.rank)
        star = self.rng.random() < 0.7
        return [offset if d == axis or not star else 0 for d, offset in enumerate(offsets)]

    def value(self, sources, margins, at):
        count = self.rng.randint(2, 2 * self.rank + 2)
        terms = [at(self.rng.choice(sources), self.offsets(margins)) for _ in range(count)]
        if self.rng.random() < 0.25:
            terms[0] = f"{at('c', self.offsets(margins))} * 0.25 * {terms[0]}"
        if self.rng.random() < 0.15:
            form = self.rng.choice(["abs({})", "np.maximum({}, 0.5)", "{} * w", "{} / (t + 1)"])
            terms[-1] = form.format(terms[-1])
        total = terms[0] + "".join(f" {self.rng.choice('++-')} {term}" for term in terms[1:])
        return f"{1 / count:.3} * ({total})"

    def sweep(self, target, sources):
        margins = self.margins()
        here = [0] * self.rank
        if self.style == "elements" or (self.style == "mixed" and self.rng.random() < 0.5):
            lines = [
                "    " * d + f"for {'ijl'[d]} in range({low}, u.shape[{d}] - {high}):"
                for d, (low, high) in enumerate(margins)
            ]
            value = self.value(sources, margins, _element)
            return [*lines, "    " * self.rank + f"{_element(target, here)} = {value}"]

        def window(field, offsets):
            ends = zip(margins, offsets, strict=True)
            parts = (f"{low + by or ''}:{by - high or ''}" for (low, high), by in ends)
            return f"{field}[{', '.join(parts)}]"

        value = self.value(sources, margins, window)
        forms = [["{0} = {1}"]] * 4 + [["{0} -= 0.1 * {1}"], ["flux = {1}", "{0} += 0.1 * flux"]]
        return [line.format(window(target, here), value) for line in self.rng.choice(forms)]

    def boundary(self, target):
        before = ":, " * self.rng.randrange(self.rank)
        edge, inner, opposite = self.rng.choice([(0, 1, -2), (-1, -2, 1)])
        other = self.rng.choice(self.fields)
        copies = [f"{target}[{before}{source}]" for source in (inner, inner, opposite)]
        value = self.rng.choice(["0.0", "w", "drive[t]", f"0.5 * {other}[{before}{edge}]", *copies])
        if self.rng.random() < 0.15:
            middle = ", ".join(f"u.shape[{d}] // 2" for d in range(self.rank))
            return [f"{target}[{middle}] += drive[t]"]
        return [f"{target}[{before}{edge}] = {value}"]

    def step(self):
        lines = []
        ending = self.rng.choice(["", "", "swap", "copy"]) if len(self.fields) > 1 else ""
        boundaries = self.rng.choice([0, 0, 0.4, 0.7])
        for target in self.fields[1:] if ending else self.fields:
            others = [field for field in self.fields if field != target]
            lines += self.sweep(
                target, others if others and self.rng.random() < 0.7 else self.fields
            )
            while self.rng.random() < boundaries:
                lines += self.boundary(target)
        if ending == "swap":
            lines.append(f"{', '.join(self.fields)} = {', '.join([*self.fields[1:], 'u'])}")
        return lines + ["u[:] = v"] * (ending == "copy")

    def call(self, shape, steps, dtype, values="any", aliased=False):
        shapes = [shape] * (len(self.fields) + 1) + [40]
        made = [f"array({k}, {each}, {dtype!r}, {values!r})" for k, each in enumerate(shapes)]
        if aliased:
            made[:2] = [f"u := {made[0]}", "u"]
        return f"({', '.join(made)}, 0.7, {steps})"

    def program(self):
        rng = self.rng
        local = len(self.fields) > 1 and rng.random() < 0.25
        lines = [f"def f({', '.join(self.fields)}, c, drive, w, steps):"]
        lines += [f"    {self.fields[-1]} = u.copy()"] * local
        lines += [f"    for t in range({rng.choice(['steps', 'steps', '1, steps'])}):"]
        lines += ["        " + line for line in self.step()]
        lines += [f"    return ({rng.choice(['', 'u,', 'u * 2,'])}), ()\n"]

        dtype = rng.choice(["float64", "float64", "float32"])
        first, second = rng.sample(SHAPES[self.rank], 2)
        # A sweep that adds must be wide enough to read its own results, or it is a sum.
        least = 3 * self.radius + 1 if any("= 0.1 * " in line for line in lines) else 2
        tiny = tuple(rng.randint(least, least + 7) for _ in first)
        calls = (
            self.call(first, rng.choice([7, 9, 14]), dtype),
            self.call(second, rng.choice([2, 5, 8, 13]), dtype),
            # If no sweep reaches a source's cell, its steps are a sum, and must be exact.
            self.call(tiny, rng.choice([0, 1, 3, 20]), dtype, "quarters", rng.random() < 0.3),
        )
        # NumPy would take minutes over element loops of that size.
        shapes = LARGE_SHAPES[self.rank] if self.style == "slices" else []
        large = tuple(self.call(shape, rng.randint(5, 19), dtype) for shape in shapes)
        return Program("\n".join(lines), calls, large)


def _element(field, offsets):
    parts = (f"{name}{by:+}" if by else name for name, by in zip("ijl", offsets, strict=False))
    return f"{field}[{', '.join(parts)}]"


def stencil_program(seed):
    return Writer(seed).program()
