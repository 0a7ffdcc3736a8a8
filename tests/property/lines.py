"""Random loops over the lines of an array, each line with recurrences and sums of its own."""

import random

from property.program import Program, indented

SHAPES = [(19, 13), (9, 37), (41, 9), (16, 24), (70, 10)]
LARGE_SHAPES = [(531, 67), (40, 1100)]


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.by_rows = self.rng.random() < 0.5
        self.names = ["s", "count"]  # `s` is inexact, and so must never be a plain sum.

    def at(self, array, step):
        # `b` lies the other way round, so that lanes meet both kinds of array.
        return f"{array}[i, {step}]" if self.by_rows != (array == "b") else f"{array}[{step}, i]"

    def value(self, step):
        choices = [self.at(array, step) for array in ("a", "a", "b", "out")]
        choices += [f"w[{step}]", f"own[{step}]", "i", *self.names]
        first, second = self.rng.sample(choices, 2)
        form = self.rng.choice(
            ["{} + {}", "{} - 0.5 * {}", "max({} * 1.0, {} * 1.0)", "{} / (2 + abs({}))"]
        )
        return form.format(first, second)

    def recurrence(self):
        head, before = self.rng.choice(
            [("range(1, m)", "j - 1"), ("range(m - 2, -1, -1)", "j + 1")]
        )
        steps = [
            [f"s = 0.5 * s + ({self.value('j')})", f"{self.at('out', 'j')} = s"],
            [f"own[j] = 0.25 * own[{before}] + ({self.value('j')})"],
            [f"{self.at('out', 'j')} = 0.5 * {self.at('out', before)} + ({self.value('j')})"],
            [f"if {self.value('j')} > 0.5:", f"    s = 0.5 * s + {self.at('a', 'j')}"],
            [
                "if w[j] > 0:",
                "    for k in range(m // 2):",
                f"        s = 0.5 * s + ({self.value('k')})",
            ],
            [f"s = 0.5 * s + {self.at('a', 'order[j]')}"],
            [
                f"if {self.value('j')} > 3:",
                f"    {self.rng.choice(['break', 'continue'])}",
                self.rng.choice(["s = 0.5 * s - 1", "count += 1"]),
            ],
        ]
        body = [line for step in self.rng.sample(steps, self.rng.randint(1, 2)) for line in step]
        return [f"for j in {head}:", *indented(body)]

    def statement(self):
        kind = self.rng.randrange(9)
        if kind < 4:
            return self.recurrence()
        name = f"t{len(self.names)}"
        lines = [
            [f"{name} = {self.value('0')}"],
            [f"{name} = ({self.at('a', ':')} * w).sum()", f"{self.at('out', ':')} -= {name}"],
            [f"{name} = {self.at('b', ':')}.max()", f"own[:] = np.cumsum({self.at('a', ':')})"],
            [f"{name} = 0.0", "for j in range(i % m):", f"    {name} = 0.5 * {name} + w[j]"],
            [
                f"{name} = abs({self.at('a', '1')}) * 9",
                f"while {name} > 1:",
                f"    {name} *= 0.75",
                "    count += 1",
            ],
        ][kind - 4]
        self.names.append(name)
        return lines

    def call(self, shape, dtype):
        lines, length = shape
        upright = shape if self.by_rows else shape[::-1]
        arrays = [(upright, dtype), (upright[::-1], dtype), (upright, dtype), (length, dtype)]
        made = [f"array({k}, {s}, {t!r}, 'quarters')" for k, (s, t) in enumerate(arrays)]
        order = f"np.arange({length})[::-1] - 2"
        return f"({', '.join(made)}, {order}, {self.rng.randrange(3)}, {lines})"

    def program(self):
        body = [line for _ in range(self.rng.randint(1, 4)) for line in self.statement()]
        lines = [
            "def f(a, b, out, w, order, first, n):",
            "    m = len(w)",
            "    ends = np.zeros(n)",
            "    for i in range(first, n):",
            "        own = w * 1.0",
            f"        s, count = {self.at('a', '0')}, 0.0",
            *("        " + line for line in body),
            f"        ends[i] = own[-1] + {' + '.join(self.names)}",
            "    return (ends,), ()\n",
        ]
        shapes = [*self.rng.sample(SHAPES, 2), (self.rng.randint(1, 7), self.rng.randint(2, 5))]
        calls = tuple(self.call(shape, "float64") for shape in shapes)
        large = (self.call(self.rng.choice(LARGE_SHAPES), "float64"),)
        return Program("\n".join(lines), calls, large)


def lines_program(seed):
    return Writer(seed).program()
