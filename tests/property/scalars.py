"""Random loops that hand scalars on: totals, flags, extrema, counters, and near misses."""

import random

from property.program import Program, indented

# What each starts as, by the first letter of its name.
STARTS = {
    "m": ["0.0", "-0.0", "-np.inf", "np.inf", "a[0]", "-1.5", "2.0", "math.nan"],
    "g": ["0", "-5", "k[0]"],
    "w": ["-1"],
    "f": ["False", "True"],
    "c": ["0", "3"],
    "s": ["1.0", "-0.0"],
    "p": ["0.5", "a[0]"],
    "j": ["n - 1", "0"],
    "t": ["0.0"],
}


class _Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.names = {}
        self.counters = ["i"]

    def name(self, letter):
        """A new scalar, or now and then one that is already in use."""
        old = [name for name in self.names if name[0] == letter]
        if old and self.rng.random() < 0.25:
            return self.rng.choice(old)
        name = f"{letter}{len(self.names)}"
        self.names[name] = self.rng.choice(STARTS[letter])
        return name

    def term(self):
        i, j = self.rng.choices(self.counters, k=2)
        plain = [f"a[{i}]", f"b[{j}]", f"abs(a[{i}])", f"b[{i}] * b[{i}]", f"-abs(b[{j}])"]
        return self.rng.choice([*plain, f"a[{i}] * (k[{j}] > 9)", f"b[{j}] * (b[{i}] < 0)"])

    def condition(self, depth=2):
        i = self.rng.choice(self.counters)
        if depth > 0 and self.rng.random() < 0.4:
            word = self.rng.choice(["and", "or", "and not"])
            return f"({self.condition(depth - 1)} {word} {self.condition(depth - 1)})"
        guarded = f"({i} + 3 < n and b[{i} + 3] > 0)"
        return self.rng.choice([f"{self.term()} > 1", f"k[{i}] < 0", f"{i} % 3 == 1", guarded])

    def extremum(self):
        rng = self.rng
        i = rng.choice(self.counters)
        best, x = (
            (self.name("m"), self.term()) if rng.random() < 0.7 else (self.name("g"), f"k[{i}]")
        )
        function, sign = rng.choice([("max", ">"), ("min", "<")])
        test = f"{x} {sign}{'=' * (rng.random() < 0.15)} {best}"
        if rng.random() < 0.2:
            test = " and ".join(rng.sample([test, self.condition(0)], 2))
        if rng.random() < 0.5:
            also = [
                list,
                lambda: [f"{self.name('w')} = {counter}" for counter in self.counters],
                lambda: [f"{self.name('f')} = True"],
                lambda: [f"{self.name('c')} += 1"],
            ]
            stores = [f"{best} = {x}", *rng.choices(also, [3, 4, 2, 1])[0]()]
            return [f"if {test}:", *indented(rng.sample(stores, len(stores)))]
        other = self.term() if best[0] == "m" else f"-k[{i}]"
        return rng.choice(
            [
                [f"{best} = {function}({best}, {x})"],
                [f"{best} = {function}({x}, {best})"],
                [f"{best} = {function}({best}, {x}, {other})"],
                [f"{best} = {x} if {test} else {best}"],
                [f"old = {best}", *(f"if {y} {sign} old: {best} = {y}" for y in (x, other))],
            ]
        )

    def recurrence(self):
        rng = self.rng
        i = self.counters[-1]
        kind = rng.choice("csjp")
        name = self.name(kind)
        use, step = {
            "c": (f"o[{name} % n] = b[{i}]", f"{name} += {rng.choice([1, 1, 2, -1])}"),
            "s": (f"o[{i}] = {name} * b[{i}]", f"{name} = -{name}"),
            "j": (f"o[{i}] = b[{name}] - b[{i}]", f"{name} = {i}"),
            "p": (f"o[{i}] += {name}", f"{name} = {rng.choice('abo')}[{i}]"),
        }[kind]
        if kind == "c" and rng.random() < 0.6:
            use = f"wide[{name}] = b[{i}]"
        return rng.sample([use, step], 2)

    def statement(self, depth):
        rng = self.rng
        kind = rng.choices(range(6), [6, 4, 2, 2, 3, 2] if depth else [6, 4, 2, 2, 0, 0])[0]
        if kind < 2:
            return [self.extremum, self.recurrence][kind]()
        if kind == 2:
            flag = self.name("f")
            value = rng.choice(["True", "False", f"not {flag}"])
            return [f"if {self.condition()}: {flag} = {value}"]
        if kind == 3:
            total, term = rng.choice([("c", "1"), ("c", "-2"), ("t", f"b[{self.counters[-1]}]")])
            return [f"if {self.condition()}: {self.name(total)} += {term}"]
        if kind == 4:
            lines = [f"if {self.condition()}:", *indented(self.statement(depth - 1))]
            return lines + ["else:", *indented(self.statement(depth - 1))] * (rng.random() < 0.5)
        self.counters.append(f"i{depth}")
        header = f"for i{depth} in range({rng.choice(['3', 'i % 5', 'min(n, 9)'])}):"
        lines = [header, *indented(self.statement(depth - 1))]
        self.counters.pop()
        return lines

    def loop(self):
        rng = self.rng
        count = rng.choices([1, 2, 3], [5, 3, 1])[0]
        body = [line for _ in range(count) for line in self.statement(2)]
        if rng.random() < 0.75:
            if rng.random() < 0.15:
                body.insert(0, f"if {self.condition(0)}: continue")
            bounds = rng.choice(["n", "n", "1, n", "n - 1, -1, -1", "0, n, 2", "70, n"])
            return [f"for i in range({bounds}):", *indented(body)], []
        start, test, step = rng.choice(
            [
                ("0", "i < n", "+= 1"),
                ("2", "i <= n - 1", "+= 3"),
                ("80", "i + 1 < n", "+= 2"),
                ("n - 1", "i >= 0", "-= 1"),
                ("n - 1", "i > 12", "-= 4"),
            ]
        )
        return [f"i = {start}", f"while {test}:", *indented([*body, f"i {step}"])], ["i"]


def scalars_program(seed):
    writer = _Writer(seed)
    loop, results = writer.loop()
    results += writer.names
    lines = [
        "n = len(a)",
        "o = np.zeros(n)",
        f"wide = np.zeros({writer.rng.choice([1, 2, 20])} * n + 4)",
        *(f"{name} = {start}" for name, start in writer.names.items()),
        *loop,
        f"ends = np.zeros({len(results)})",
        *(f"ends[{k}] = {name}" for k, name in enumerate(results)),
    ]
    # Dividing by zero tells Python's floats from NumPy's.
    extrema = [name for name in writer.names if name[0] == "m"]
    if extrema and writer.rng.random() < 0.3:
        lines.append(f"o[0] = 1.0 / {extrema[0]}")
    signs = "".join(f"{name} == 0 and math.copysign(1, {name}) < 0, " for name in extrema)
    lines.append(f"return (o, wide, ends, np.array([{signs}False])), ()\n")
    source = "\n".join(["def f(a, b, k):", *indented(lines)])

    def call(n):
        first = writer.rng.randrange(1000)
        arrays = [("float64", "gaps"), ("float64", "quarters"), ("int64", "quarters")]
        parts = (f"array({first + k}, ({n},), {t!r}, {v!r})" for k, (t, v) in enumerate(arrays))
        return f"({', '.join(parts)})"

    return Program(source, (call(90), call(600), call(97), call(9)), (call(20001),))
