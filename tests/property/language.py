"""Random programs of Python itself: control flow, closures, containers and numbers of all kinds.

Integers stay small and floats are quarters, so nothing overflows and every sum is exact.
"""

import random
import textwrap

from property.forms import filled, forms_of
from property.program import Program

START = """
p, q, r = k, 1, -3 |x, y = w, 0.5 |m = 0 |o = None |u = a |items = [] |d = {'n': 2, 'z': w}
"""
HELPERS = {
    "pick": "def pick(s, t=2): |    if COND: |        return s |    return t",
    "seek": "def seek(s): |    for e in ROW: |        if e > s: return e |    return SMALL",
    "bump": "def bump(s): |    nonlocal r |    r = (r + s) % 17 |    return r",
    "upto": "def upto(s): |    for e in range(s % 5): |        if e != q: |            yield e * 2",
}
WORDS = {
    "SMALL": "0 ; 1 ; 2 ; 3 ; -1 ; -2 ; 5",
    "NAME": "p ; q ; r",
    "REAL": "x ; y",
    "ATOM": "NAME ; NAME ; NAME ; k ; SMALL ; len(u) ; a[NAME % len(a)] ; d['n'] ; len(items)",
    "INT": """
ATOM ; ATOM ; ATOM ; ATOM ; ATOM ; ATOM ; ATOM ; ATOM ; ATOM ; ATOM ; (ATOM + INT) ; (ATOM - ATOM)
ATOM * ATOM ; (INT // (NAME % 3 + 1)) ; (ATOM % -4) ; (ATOM >> 1) ; (ATOM ^ ATOM) ; abs(INT)
min(ATOM, INT) ; max(ATOM, ATOM, SMALL) ; int(FLOAT) ; round(FLOAT) ; (ATOM if COND else INT)
(ATOM or ATOM) ; (ATOM and ATOM) ; int(COND) ; divmod(ATOM, 3)[NAME % 2] ; (4, NAME, k)[NAME % 3]
sum(ROW) ; sum(e for e in ROW if e > ATOM) ; max(ROW, default=SMALL) ; math.gcd(ATOM, ATOM)
len([e for e in ROW if e % 2]) ; (lambda s: s - NAME)(ATOM) ; (o or SMALL) ; pow(int(ATOM), 2, 7)
""",
    "FLOAT": """
REAL ; REAL ; REAL ; w ; 0.25 ; v[NAME % len(v)] ; d['z'] ; (REAL + FLOAT) ; (FLOAT - ATOM) ; m
REAL * SMALL ; max(REAL, ATOM) ; (REAL // 2) ; float(ATOM) ; (REAL if COND else ATOM) ; -REAL
""",
    "COND": """
ATOM < ATOM ; ATOM >= INT ; ATOM == ATOM ; NAME % 2 == 0 ; FLOAT > ATOM ; REAL <= FLOAT ; o is None
SMALL <= ATOM < ATOM ; (COND and COND) ; (COND or COND) ; (not COND) ; ATOM in (1, k, NAME)
any(e > ATOM for e in ROW) ; all(e != NAME for e in ROW) ; bool(items) ; isinstance(m, float)
""",
    "ROW": "RANGE ; RANGE ; RANGE ; a ; u ; a[NAME % 4:] ; (NAME, k, 2) ; reversed(u) ; upto(ATOM)",
    "RANGE": """range(k) ; range(ATOM % 6) ; range(NAME % 4, len(a)) ; range(ATOM % 7, -2, -2)
range(3) ; range(-3, 4, NAME % 3 + 1) ; range(len(u))""",
    "SIMPLE": """
NAME = INT % 23 - 9 ; NAME = INT % 11 ; NAME += SMALL ; NAME -= COND ; NAME = pick(ATOM)
NAME = pick(t=ATOM, s=ATOM) ; NAME = seek(ATOM) ; NAME = (NAME + bump(ATOM)) % 9 ; p, q = q, p
p, *_, q = NAME, k, ATOM, ATOM ; REAL = FLOAT % 16 ; REAL += v[NAME % len(v)] ; x, y = y, x
m = ATOM ; m = FLOAT % 8 ; m += 1 ; m = np.float32(ATOM) ; o = ATOM ; o = None ; late = ATOM
u = a[NAME % 3:] ; u = u[1:] ; u = u[::-1] ; u = u % 5 + 1 ; u = u[u > ATOM] ; u += 1 ; u = a
a[NAME % len(a)] = INT % 9 ; v[NAME % len(v)] = FLOAT % 4 ; a[NAME % 5] += 1 ; u[:k] = ATOM
items.append(int(ATOM)) ; items.append(int(INT)) ; d['n'] = INT % 7 ; d['z'] = FLOAT % 4
if items: NAME = items.pop() % 9 ; if items: NAME = items[NAME % len(items)] % 9
if (t := INT % 13) > 4: NAME = t ; if COND: NAME = ATOM // NAME
""",
    "EXIT": "return (int(INT),), () ; raise KeyError ; NAME = late",
    "JUMP": "break ; continue",
    "HEAD": """for NAME in ROW: ; for i in RANGE: ; for p, q in enumerate(ROW, SMALL):
for q, r in zip(RANGE, ROW):""",
}
FORMS = {word: forms_of(table) for word, table in WORDS.items()}
RESULT = "int(p), int(q), int(r), float(x), float(y), float(m), o is None, u, items, int(d['n'])"


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def block(self, head, depth, in_loop):
        count = self.rng.randint(1, 2)
        body = "\n".join(self.statement(depth + 1, in_loop) for _ in range(count))
        return f"{head}\n{textwrap.indent(body, '    ')}"

    def statement(self, depth=0, in_loop=False):
        roll = self.rng.random() * (0.65 if depth > 1 else 1)
        if roll < 0.55:
            return "SIMPLE"
        if roll < 0.65:
            return "if COND:\n    " + ("JUMP" if in_loop and roll > 0.56 else "EXIT")
        if roll < 0.78:
            parts = [self.block("if COND:", depth, in_loop)]
            parts += [self.block("elif COND:", depth, in_loop)] * (self.rng.random() < 0.2)
        else:
            turns = f"turns{depth}"
            head = f"{turns} = 0\nwhile {turns} < 5 and COND:\n    {turns} += 1"
            parts = [self.block(head if roll < 0.84 else "HEAD", depth, True)]
        if self.rng.random() < 0.3:
            parts.append(self.block("else:", depth, in_loop))
        return "\n".join(parts)

    def fill(self, form):
        text = filled(form, lambda word: self.rng.choice(FORMS[word]))
        return textwrap.indent(text, "    ")

    def program(self):
        rng = self.rng
        body = [self.fill(self.statement()) for _ in range(rng.randint(1, 4))]
        for name, form in HELPERS.items():
            if any(f"{name}(" in text for text in body):
                body.insert(0, self.fill(forms_of(form)[0]))
        start = self.fill(forms_of(START)[0] + "\nif k > 1:\n    late = 4")
        lines = ["def f(a, v, k, w):", start, *body, f"    return ({RESULT}), ()\n"]
        calls = (
            f"(array({n}, {n}, 'int64', 'quarters'), array(1, 6, 'float64', 'quarters'), {k}, -1.5)"
            for n, k in zip((5, 9, rng.randint(1, 3)), rng.sample(range(5), 3), strict=True)
        )
        return Program("\n".join(lines), tuple(calls))


def language_program(seed):
    return Writer(seed).program()
