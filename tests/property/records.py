"""Random updates of records, through indices and arguments that may be the same at run time."""

import random

from property.program import Program, indented


def records_program(seed):
    rng = random.Random(seed)
    fields = rng.randint(1, 4)
    dtype = rng.choice(["uint8", "int32", "int64", "float32", "float64", "complex128"])
    in_loop = rng.random() < 0.7

    def element(inner):
        row = rng.choice(["p", "q", "0", "rows[1]", *[f"rows[{k}]" for k in inner]])
        field = rng.choice([*map(str, range(fields)), f"q % {fields}", *inner])
        return f"{rng.choice('aaab')}[{row}, {'i' if in_loop else ':'}, {field}]"

    def update(*inner):
        target, first, second = (element(inner) for _ in range(3))
        return rng.choice(
            [
                f"{target} += 1",
                f"{target} = {first} + 2",
                f"{target} -= {first}",
                f"{target} = {first} - {second}",
                f"{target}, {first} = {first} + 0, {target} + 0",
            ]
        )

    def statement():
        kind = rng.randrange(5)
        if kind == 0:
            return [f"for k in range({fields}):", "    " + update("k")]
        if kind == 1 and in_loop:
            return [f"if {element(())} != 1:", "    " + update()]
        return [update()]

    body = [line for _ in range(rng.randint(2, 5)) for line in statement()]
    if in_loop:
        body = ["for i in range(a.shape[1]):", *indented(body)]
    head = ["b = a"] if rng.random() < 0.2 else []
    lines = [*head, *body, "return (), ()\n"]
    source = "\n".join(["def f(a, b, rows, p, q):", *indented(lines)])

    def call(length):
        shape = (2, length, fields)
        second = "x" if rng.random() < 0.2 else f"array(1, {shape}, '{dtype}', 'quarters')"
        rows = [rng.randrange(2) for _ in range(4)]
        rest = f"np.array({rows}), {rng.randrange(2)}, {rng.randrange(2)}"
        return f"(x := array(0, {shape}, '{dtype}', 'quarters'), {second}, {rest})"

    return Program(source, (call(70), call(70), call(70), call(9)), (call(20001),))
