"""Random programs of masks, bins, scatters and filtering loops. Their data is whole numbers, so
every order of a sum gives NumPy's result."""

import random

from property.forms import filled
from property.program import Program

# Each word in capitals is replaced by one of its choices.
WORDS = {
    "REAL": ["x", "y", "z"],
    "INDEX": ["k", "q", "p"],
    "MASK": ["x > 0", "y > 9", "z > -1", "k % 3 == 1", "~m", "m & (y < 2)"],
    "PACKED": ["v", "w"],
    "TOP": ["11", "12", "13"],
    "CHANGE": ["+ 1", "- 1", "// 2", "& 7", "* 2", "% 5", "% 12", "% 13"],
    "KEEP": ["a < 5", "b > -4", "(a + b) % 7 != 1"],
}
STATEMENTS = """
m = MASK|m[:] = MASK|v = REAL[m]|v = REAL[m] * 2; w = REAL[m]|w = REAL[m]; u = INDEX[m]
v = REAL[m]; w = v + 1; u = INDEX[m]|REAL[::2] += 1|REAL[m] = v|REAL[m] += w|v -= 1
s += PACKED.sum()|s += PACKED.max()|s += (v * w).sum()|t[u] = PACKED|t[INDEX] = REAL
np.add.at(t, INDEX, REAL)|np.maximum.at(t, u, w)|INDEX = INDEX CHANGE|q %= TOP
INDEX[:] = np.clip(INDEX CHANGE, 0, TOP - 1)|REAL[:] = t[INDEX[::-1]] + t[INDEX]
t[j] += REAL[INDEX == j].sum()|m = INDEX == j|m = (j - 3 <= y) & (y < j - 1)|t[j] = m.sum()
t[j] = v.sum() + len(v)
"""
STEPS = """
a += 1|b -= 1|a = a + b|t[i] = a|t[i[a > 1]] = j|np.add.at(t, i, b)|s += a.sum()|s += len(a)
a, b = b, a|i = (i + 1) % 12|if s > 900: break|if j == 1: a += 2|if j == 2: continue|y[0] += 1
"""
FILTERS = """
a, b, i = a[g], b[g], i[g]|a, b, i = b[g], a[g], i[g]|a, b, i = a[g], a[g], i[g]
a = a[g] + 1; b = b[g]; i = i[g]|a = a[g]; a += 1; b = b[g] + a; i = i[g]
"""
START = "s = 0.0; j = 2; m = x > 0; v = x[m]; w = y[m]; u = k[m]; q = k % 12; p = q // 2; z = x * 2"


def _call(size, steps):
    reals = [f"array({k}, {size}, 'int64', 'quarters') // 2 * 1.0" for k in range(2)]
    indices = f"array(2, {size}, 'int64', 'quarters') % 12 - 2"
    return f"({', '.join(reals)}, {indices}, np.zeros(12), {steps})"


def mask_program(seed):
    rng = random.Random(seed)

    def some(table, least, most):
        choices = table.strip().replace("\n", "|").split("|")
        return rng.choices(choices, k=rng.randint(least, most))

    lines = [START, *some(STATEMENTS, 0, 3)]
    if rng.random() < 0.5:
        body = some(STATEMENTS, 1, 5)
    else:
        lines.append(rng.choice(["a = x * 1; b = y; i = k", "a = x * 1; b = y * 1; i = k * 1"]))
        body = some(STEPS, 0, 4)
        for step in some(FILTERS, 1, 2):
            body.insert(rng.randint(0, len(body)), "g = KEEP; " + step)
    lines.append("for j in range(n):")
    lines += ["    " + step.replace("; ", "\n    ") for step in body]
    lines += some(STATEMENTS, 0, 3)
    lines.append(f"return ({rng.choice(['s,', 's, q', 's, v, w, u'])}), ()")
    text = "\n".join(["def f(x, y, k, t, n):", *lines]).replace("\n", "\n    ") + "\n"
    text = filled(text, lambda word: rng.choice(WORDS[word]))
    calls = (_call(520, 5), _call(rng.choice([131, 700]), 4), _call(rng.randint(0, 9), 2))
    return Program(text, calls, (_call(200_003, 1),))
