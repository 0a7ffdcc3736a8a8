"""Random sums of products, spelt with loops or slices, some of which must stay as they are."""

import random

from property.program import Program, indented

# Bounds of the columns and of the terms. All arrays are square, and n is their side.
COLUMNS = [("0", "n")] * 3 + [("0", "i + 1"), ("i", "n"), ("i + 1", "n"), ("1", "n - 2")]
TERMS = [("0", "n")] * 3 + [("0", "i"), ("i + 1", "n"), ("2", "n")]
TERMS_BY_COLUMN = [("0", "j + 1"), ("j", "n"), ("j", "i")]
PRODUCTS = ["{0} * {1}"] * 3 + ["s * {0} * {1}", "{0} * {1} * s", "{0} * {1} - {3} * {2}"]
OTHERS = ["({0} - {1}) ** 2", "abs({0} + {1})", "np.maximum({0}, {1})"]


def _nested(heads, body):
    for head in reversed(heads):
        body = [head, *indented(body)]
    return body


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def term(self, i, j, k):
        def factor(line, names):
            name = self.rng.choice(names)
            element = self.rng.choice([f"{name}[{line}, {k}]", f"{name}[{k}, {line}]"])
            # Results that are fed back would soon have too many digits to be exact.
            return f"np.sign({element})" if name == "c" else element

        right = "bbbbbac" if self.may_read_target else "bba"
        factors = [factor(i, "a"), factor(j, right), factor(i, "b"), factor(j, "a")]
        return self.rng.choice(PRODUCTS + OTHERS).format(*factors)

    def matrix(self):
        rng = self.rng
        self.may_read_target = rng.random() < 0.3
        style = rng.choice(["update", "update", "scalar", "fold", "dot", "row", "row"])
        columns = rng.choice(COLUMNS)
        order = "ijk" if style in ("scalar", "dot") else rng.choice(["ijk", "ikj", "kij"])
        terms = rng.choice(TERMS + TERMS_BY_COLUMN * (order == "ijk" and style != "row"))
        if order == "kij":
            terms = ("0", "n")
        bounds = {"i": ("0", "n"), "j": columns, "k": terms}
        head = {
            name: f"for {name} in range({low}, {high}):" for name, (low, high) in bounds.items()
        }
        if style == "row":
            j = ":".join(columns)
            row = f"c[{rng.choice('iik')}, {j}]"
            term = self.term("i", j, "k") if row.startswith("c[i") else self.term("k", j, "i")
            inner = [rng.choice(["{0} += {1}", "{0} = {1} - {0}"]).format(row, term)]
            inner = _nested([head["k"]], inner)
            scaled = [f"c[i, {j}] *= s"]
            return _nested([head["i"]], rng.choice([inner, scaled + inner, inner + scaled]))
        ending = rng.choice(["c[i, j] = t", "c[i, j] += s * t", "c[j, i] = c[i, j] = t"])
        if style == "dot":
            k = ":".join(terms)
            reduction = rng.choice(["np.sum", "np.sum", "np.count_nonzero"])
            return _nested(
                [head["i"], head["j"]], [f"t = {reduction}({self.term('i', 'j', k)})", ending]
            )
        term = self.term("i", "j", "k")
        if style == "scalar":
            inner = _nested([head["k"]], [f"t {rng.choice('+-')}= {term}"])
            return _nested([head["i"], head["j"]], ["t = 0.0 * s", *inner, ending])
        if style == "fold":
            body = [rng.choice(["c[i, j] = 0.5 * c[i, j] + {}", "c[i, j] = {} - c[i, j]"])]
        else:
            body = [f"c[i, j] {rng.choice('++-')}= {{}}"]
        body = [body[0].format(term)]
        body += rng.choice([[]] * 4 + [["c[i, j] += b[i, k] * a[k, j]"], ["x[i] = c[i, j]"]])
        if rng.random() < 0.2:
            body = _nested([f"if {rng.choice(['j <= i', 'k > i', 'j != i'])}:"], body)
        return _nested([head[name] for name in order], body)

    def window(self):
        pick = self.rng.choice(["np.sum", "np.sum", "np.max"])
        patch = "a[i : i + 3, j : j + 6, None] * b[:18, :9].reshape(3, 6, 9)"
        heads = ["for i in range(n - 2):", "for j in range(n - 5):"]
        lines = _nested(heads, [f"out[i, j] = {pick}({patch}, axis=(0, 1))"])
        return ["out = np.empty((n - 2, n - 5, 9), a.dtype)", *lines, "out = np.maximum(out, s)"]

    def blocks(self):
        steps = [
            "c[r:] += a[r:] @ b",
            "c[: n - 2] -= a[r : n - 2 + r] @ b",
            "c[:, r::3] = a @ b[:, r::3]",
            "c[: n - 2] += a[r : n - 2 + r, :3] @ b[r : r + 3]",
            "c[:] = np.sign(c) @ b",
            "row[:] = a[r] * s",
            "row[r] += 1",
            "c[r] += row",
        ]
        body = self.rng.sample(steps, self.rng.randint(1, 3))
        return ["row = np.zeros_like(x)", *_nested(["for r in range(3):"], body)]

    def vectors(self):
        steps = [
            "y = a @ x",
            "y += x @ a",
            "x += a @ y",
            "x[:] = (a @ x) @ a / 1024",
            "y = np.abs(a @ x) @ a",
            "y = a.sum(axis=0) + a.max(axis=1)",
            "y = (a * b).sum(axis=1) - (a * b).min(axis=0)",
            "a += np.outer(x, y)",
            "c = a - b",
            "y = y + c.sum(axis=0)",
            "y = y + c.min() + c.max()",
            "y = y + (a[:3] @ a)[1]",
        ]
        return ["y = x[::-1].copy()", *self.rng.sample(steps, 3), "out = y"]

    def program(self):
        rng = self.rng
        kind = rng.choice(
            [self.matrix] * 4 + [self.window, self.blocks, self.vectors, self.vectors]
        )
        lines = ["n = a.shape[0]", "out = 0", *kind(), "return (out,), ()\n"]
        source = "\n".join(_nested(["def f(a, b, c, x, s):"], lines))
        # Only so many digits of a chain of products are exact.
        dtype = "float64" if kind == self.vectors else rng.choice(["float64", "float32"])

        def call(n, values="quarters"):
            shapes = [(n, n), (n, n), (n, n), (n,)]
            kinds = [values, values, "quarters", "quarters"]
            arrays = [f"array({k}, {shapes[k]}, {dtype!r}, {kinds[k]!r})" for k in range(4)]
            return f"({', '.join(arrays)}, np.{dtype}(1.5))"

        sides = [29, 33, 37] if kind == self.vectors else [18, 19, 21]
        smallest = 18 if kind == self.window else 5
        calls = (call(rng.choice(sides), "gaps"), call(rng.choice(sides)), call(smallest))
        large = {self.vectors: (2051, 1900), self.window: (131, 67)}.get(kind, ())
        return Program(source, calls, tuple(map(call, large)))


def contraction_program(seed):
    return Writer(seed).program()
