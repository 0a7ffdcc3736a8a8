"""Python's statements and objects. Each function here is called with each set of arguments."""

import dataclasses
import enum
import functools
import math
from typing import NamedTuple

import numpy as np
import pytest

import treadle
from snippets import check_function, sample

CASES = []


def case(*argument_sets):
    """A tuple of integers among the arguments stands for a float64 array of that shape."""

    def register(function):
        for k, given in enumerate(argument_sets):
            CASES.append(pytest.param(function, given, id=f"{function.__name__}-{k}"))
        return function

    return register


def made(given):
    def one(seed, value):
        if callable(value):
            return value()
        return sample("f8", value, seed) if type(value) is tuple else value

    return tuple(one(seed, value) for seed, value in enumerate(given))


def typed(dtype, *shape):
    return lambda: sample(dtype, shape)


# Variables that paths disagree on


@case([(0,)], [(5,)], [typed("f4", 5)], [typed("i1", 40)], [typed("c16", 3)], [(3, 2)])
def total_starts_as_an_integer(a):
    total = 0
    for x in a:
        total += x
    return total


@case([(4, 3), 9.0], [(4, 3), 0.0], [typed("f4", 4, 3), 0.0])
def total_changes_type_in_a_nested_branch(a, floor):
    total, count = 0, 0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            if a[i, j] > floor:
                total = total + a[i, j]
                count += 1
    return total, count, a * total


@case([(3, 4), 1.0], [(3, 4), -1.0], [(3, 4), 0.0])
def name_is_a_view_a_copy_or_a_number(a, x):
    if x > 0:
        b = a[1]
    elif x < 0:
        b = a[:, 2] * 2
    else:
        b = 7
    b += 1
    return b


@case([(6,), 0], [(6,), 1], [(6,), 4])
def variable_may_be_unbound(a, n):
    for i in range(n):
        last = a * i
    return last


@case([(6,), 3], [(6,), 0])
def previous_starts_as_none(a, n):
    previous, change = None, -1.0
    for _ in range(n):
        a = a * 0.5
        if previous is not None:
            change = float(np.abs(a - previous).max())
        previous = a
    return previous, change


@case([(5, 3), 4])
def three_buffers_rotate(m, n):
    a, b, c = m[0], m[:3, 1], np.zeros(3)
    for _ in range(n):
        c[:] = a + 2 * b
        a, b, c = b, c, a
    return a, b, c


@case([(9,), 5])
def buffers_alternate_by_index(a, n):
    both = [a, np.zeros_like(a)]
    for t in range(n):
        both[(t + 1) % 2][1:] = both[t % 2][:-1] + 1
    return both[n % 2]


@case([(17,)], [(1,)])
def array_shrinks_until_one_is_left(a):
    while len(a) > 1:
        a = a[: len(a) // 2] + a[len(a) - len(a) // 2 :]
    return a


@case([(2, 3, 4)])
def rank_changes_in_a_loop(a):
    for axis in range(a.ndim):
        a = np.roll(a, 1, axis)
    while a.ndim > 1:
        a = a.sum(0)
    return a


@case([(6,), 2.0], [(6,), 99.0])
def saved_value_survives_a_change(a, x):
    s = 1.0
    for e in a:
        saved = s
        if e > 0:
            s += e
        if s > x:
            s = saved
    return s


# Control flow


@case([(4, 5), 2.0], [(4, 5), 9.0], [(0, 5), 1.0])
def returns_from_nested_loops(a, limit):
    def search(a):
        for i, row in enumerate(a):
            for j in reversed(range(len(row))):
                if row[j] < 0:
                    continue
                if row[j] > limit:
                    return i, j
                row[j] = 0
        return None

    found = search(a)
    return (-1, -1) if found is None else found


@case([27], [1], [97])
def while_has_else(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        if (steps := steps + 1) > 115:
            break
    else:
        return steps
    return "long"


@case([1, 9, 2], [9, 1, -3], [5, 5, 1], [2, 9, -1])
def range_has_any_step(start, stop, step):
    seen = 0
    for i in range(start, stop, step):
        for j in range(i, 0, -max(i // 2, 1)):
            seen = seen * 3 % 1009 + j
    return seen


@case([(5,), 0.0], [(5,), 2.5])
def logic_gives_its_operands(a, x):
    return x or a[0], x and 3, not x, 0 < x < 3, x > 1 and a[0] > 0 or a[1] > 0  # noqa: RUF021


@case([(3,), (3,), 0.0], [(3,), (3,), 2.0])
def unrolled_loop_breaks_at_run_time(a, b, x):
    for k, part in enumerate((a, b, a[:2])):
        if part[0] < -x:
            break
        if k == 1:
            continue
        part += k + 1
    else:
        k = None
    return k


class UnstableError(ArithmeticError):
    pass


@case([(4,), 1], [(4,), 5], [(4,), -1], [(4,), 2])
def raises_and_asserts(a, n):
    assert n != 2, "not two"
    if n > len(a):
        raise UnstableError(f"{n} is more than {a.size}")
    if n < 0:
        raise NotImplementedError
    with np.errstate(divide="ignore"):
        return a[:n] / 0


@case([(4,)])
def pending_operand_is_read_before_a_write(a):
    def bump(b):
        b += 1
        return b

    first, *rest = a * 2 + bump(a), a + bump(a), a[a > 1], bump(a)
    return first, rest


# Functions


def scaled(a, /, factor=2, *more, offset=0.5, **named):
    return a * factor + offset + sum(more) + named.get("extra", 0)


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


@doubled
def plus_one(a):
    return a + 1


TRIPLE = functools.partial(scaled, factor=3)
COMPILED = treadle.jit(scaled, target="interpreter")


@case([(3,)])
def arguments_bind_as_in_python(a):
    options = {"offset": 1, "extra": 2}
    return scaled(a), scaled(a, 3, *a, **options), plus_one(a), TRIPLE(a), COMPILED(a, offset=4)


@case([(3,), 4])
def closures_share_variables(a, n):
    calls = 0

    def counted(f):
        def call(x):
            nonlocal calls
            calls += 1
            return f(x)

        return call

    step = counted(lambda x, gain=n: x * gain + shift)
    for shift in range(n):  # noqa: B007
        a = step(a)
    return a, calls


@case([(16,)], [(5,)])
def recursion_ends_by_size(a):
    def pairwise(b):
        return b[0] if len(b) == 1 else pairwise(b[: len(b) // 2]) + pairwise(b[len(b) // 2 :])

    return pairwise(a)


@case([(4,), 1.0], [(4,), -1.0])
def function_is_chosen_at_run_time(a, x):
    f = np.sin if x > 0 else np.cos
    return f(a)


@case([(4,), False, "mean"], [(4,), False, "sum"])
def options_select_code(a, verbose, how):
    if verbose:
        print(a)
    from math import pi

    import numpy

    return numpy.mean(a) if how.lower() == "mean" else a.sum() * pi


@case([(30,)], [(3,)])
def generators_run_in_line(a):
    def pairs(b):
        for i in range(len(b) - 1):
            if b[i] > 0:
                yield b[i], b[i + 1]
        yield from [(1.0, 2.0)]

    for k, (x, y) in enumerate(pairs(a)):
        a[k] = x - y
        if k > 5:
            break
    return math.sqrt(sum(x * x for x in a if x > 0)), max(abs(x) for x in a)


# Containers


@case([(3,), 0], [(3,), 1], [(3,), 23])
def lists_grow_in_loops(a, n):
    sizes, states, steps = [], [a.copy()], [0]
    for i in range(n):
        a = a * 0.9 + states[-1][::-1]
        states.append(a)
        steps.append(steps[-1] + i)
        if a[0] > 0:
            sizes.append(np.abs(a).sum())
    return sizes, np.array(states), np.stack(states, 1), np.concatenate(states), steps, len(sizes)


@case([12])
def list_is_a_stack(n):
    stack, table, visits = [n], [0] * (n + 30), 0
    while stack:
        top = stack.pop()
        table[top] += 1
        visits += 1
        if top > 3:
            stack.extend([top - 3, top // 2])
    return visits, table


@case([(40,), 1.0], [(3,), -1.0])
def comprehensions_and_dicts(a, x):
    parts = {name: a * k for k, name in enumerate("uv")}
    for _ in range(len(a)):
        parts["u"] = parts["u"] + parts["v"]
    extra = [1.0]
    if x > 0:
        extra.append(x)
    table = np.array([[i * j for j in range(len(a))] for i in range(2)])
    return parts, [e * 2 for e in a if e > x], extra, table, a[tuple(slice(1) for _ in a.shape)]


@case([(8,), 3])
def unlike_items_unroll_the_loop(a, n):
    levels = [a]
    for k in range(n):
        levels.append(levels[k][::2] * 2)
    for k in range(n, 0, -1):
        levels[k - 1][::2] += levels[k]
    return levels


class Point(NamedTuple):
    x: np.ndarray
    y: float = 1.5

    def size(self):
        return np.hypot(self.x, self.y)


class Edge(enum.Enum):
    WRAP = 1
    ZERO = 2


@dataclasses.dataclass
class Field:
    u: np.ndarray
    rate: float = 0.25
    edge: Edge = Edge.WRAP
    GAIN = 3

    @property
    def mass(self):
        return self.u.sum() * self.GAIN

    def step(self):
        self.u += self.rate * (np.roll(self.u, 1) if self.edge is Edge.WRAP else 0)

    def __add__(self, other):
        return Field(self.u + other.u, rate=self.rate)


@case([lambda: Field(np.arange(4.0)), lambda: Point(np.ones(2)), lambda: {"n": 3, "w": [1, 2.5]}])
def objects_come_in_and_go_out(field, point, options):
    for _ in range(options["n"]):
        field.step()
    own = field + field
    for _ in range(options["n"]):
        own.u = own.u * options["w"][1]
        own.rate += 1
        point = Point(y=point.y + 1, x=point.size())
    return own, field.mass, point, point._replace(y=0)


class Simulation:
    steps = 0

    def __init__(self):
        self.old, self.new, self.time = np.arange(5.0), np.zeros(5), 0

    def advance(self, dt):
        self.new[1:] = self.old[:-1] * dt
        self.old, self.new = self.new, self.old
        self.time += dt
        self.steps += 1
        return self


@case([Simulation, lambda: {"w1": np.ones(2), "w2": 2}, lambda: [0, 1], 3])
def callers_objects_change(simulation, weights, pair, n):
    for _ in range(n):
        if simulation.advance(0.5).time > 9:
            return None
        pair[0], pair[1] = pair[1], pair[0] + pair[1]
    for k in range(1, 3):
        weights[f"w{k}"] = weights["w" + str(k)] * 1.5
    simulation.energy = simulation.old.sum()
    return simulation, weights, dataclasses.replace(Field(simulation.new), rate=1)


@case([(30,)])
def list_of_zeros_takes_floats(a):
    sums, last = [0] * len(a), -1
    for i in range(len(a)):
        sums[i] = a[: i + 1].sum()
    kept = [(last := i) for i in range(len(a)) if a[i] > 0]
    return sums, kept, last


@case([(3,)])
def saved_method_keeps_its_array(a):
    total = (a * 2).sum
    before = total()
    a[0] = 100.0
    return before, total()


@case([(4, 5)])
def padding_keeps_fortran_order(m):
    return np.pad(m.T, 1).ravel("K"), np.pad(m[::2].T, 1).ravel("K"), np.asarray(m.T, order="A")


@case([(5,)], [(0,)])
def zip_asks_a_generator_for_one_item_at_a_time(a):
    def endless():
        while True:
            yield total
            asked[0] += 1

    total, asked = 1.0, [0]
    for x, seen in zip(a, endless(), strict=False):
        total += x * seen
    for seen, x in zip(endless(), a, strict=False):
        total -= x * seen
    for product in map(lambda x, seen: x * seen, a, endless()):
        total += product
    named = dict(zip("xy", (q + total for q in (1, 2, 3)), strict=False))
    return float(total), asked[0], float(named["y"])


@pytest.mark.parametrize(("function", "given"), CASES)
def test_agrees_with_python(function, given):
    check_function(function, lambda: made(given))
