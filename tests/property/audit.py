"""Tells whether Treadle promises a program's results to the bit.

It runs the program in NumPy, and watches for what is left open: a sum whose value depends on its
order, an invalid cast, a division by a zero of either sign, a Python integer beyond 64 bits, the
order in memory of a new array.
"""

import ast
import re
import warnings
from collections import defaultdict

import numpy as np

from agreement import outcome
from property.program import arguments, define

SUMS = {"sum", "mean", "cumsum", "trace", "nansum", "nancumsum"}
PRODUCTS = {"dot", "inner", "vdot", "einsum", "tensordot", "convolve", "correlate", "vecdot"}


class Unpredictable(Exception):
    """Correct implementations may differ on this program."""


def _require_exact(values, weight):
    """Requires that `weight(magnitudes, in units of the finest bit)` fits the significand."""
    values = np.asarray(values)
    if values.dtype.kind == "f":
        finite = np.abs(values[np.isfinite(values)].astype(np.float64))
    else:  # Integers may be summed as floats, by a mean or beside a float.
        finite = np.abs(values.astype(np.float64))
    grid = next((2.0**k for k in (0, 2, 4, 8) if not (finite * 2.0**k % 1).any()), None)
    if grid is None or weight(finite * grid) >= 2 ** (11 if values.dtype == np.float16 else 24):
        raise Unpredictable


def _terms(values):
    _require_exact(values, np.sum)
    return values


def _factor(values):
    # By Cauchy and Schwarz, a sum of products is no larger than the greater sum of squares.
    if not isinstance(values, str):
        _require_exact(values, lambda units: np.square(units).sum())
        if not np.isfinite(values).all():
            raise Unpredictable
    return values


def _step(value):
    """Of an accumulation, whose other steps are not at hand: each keeps well within the limit."""
    if isinstance(value, float | np.float32) and abs(value) < 32 and value * 16 % 1 == 0:
        return value  # The commonest case, quickly.
    if (values := np.asarray(value)).dtype.kind == "f":
        largest = float(np.abs(values[np.isfinite(values)]).max(initial=0))
        _require_exact(value, lambda _: largest * 2**15)
    return value


def _step_unless_read(array, index, term, stepped):
    """Of `array[index] += term()`, whose term reads that array.

    It is a step of a sum if the elements have been `stepped` before and the term ignores them.
    """
    value = term()
    place = (array.__array_interface__["data"][0], repr(index))
    if array.dtype.kind == "f" and place in stepped:
        total, before = _copied(array[index]), np.asarray(value).tobytes()
        array[index] = np.nan
        ignores = np.asarray(outcome(term, ())).tobytes() == before
        array[index] = total
        if ignores:
            _step(total)
            _step(value)
    stepped.add(place)
    return value


def _copied(value):
    return value.copy() if isinstance(value, np.ndarray) else value


def _in_c_order(value):
    is_new = isinstance(value, np.ndarray) and value.base is None
    return np.asarray(value, order="C") if is_new else value


def _within_64_bits(value):
    if not -(2**63) <= value < 2**63:
        raise Unpredictable
    return value


WATCHES = (_terms, _factor, _step, _step_unless_read, _copied, _in_c_order, _within_64_bits)


def _through(check, node):
    name = ast.copy_location(ast.Name(check.__name__, ast.Load()), node)
    return ast.copy_location(ast.Call(name, [node], []), node)


def _adds_in_place(call):
    if getattr(call.func, "attr", None) != "add" or not call.keywords:
        return getattr(call.func, "id", None) == "bump"
    return ast.unparse(call.keywords[0].value) in map(ast.unparse, call.args)


class _Watch(ast.NodeTransformer):
    def __init__(self):
        self.loops = 0

    def visit_For(self, node):
        self.loops += 1
        self.generic_visit(node)
        self.loops -= 1
        return node

    visit_While = visit_For

    def visit_Subscript(self, node):
        node.value = self.visit(node.value)  # No index holds a sum.
        return node

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.MatMult):
            node.left, node.right = _through(_factor, node.left), _through(_factor, node.right)
        return node

    def visit_Call(self, node):
        self.generic_visit(node)
        name = getattr(node.func, "attr", None)
        if self.loops and _adds_in_place(node):
            node.args = [_through(_step, operand) for operand in node.args]
        elif name in PRODUCTS:
            node.args = [_through(_factor, operand) for operand in node.args]
        elif name in SUMS and getattr(node.func.value, "id", None) == "np":
            node.args[0] = _through(_terms, node.args[0])
        elif name in SUMS:
            node.func.value = _through(_terms, node.func.value)
        elif getattr(node.func, "id", None) in ("int", "round"):
            return _through(_within_64_bits, node)
        return node

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        return self._with_steps(node, node.target, node, "value")

    def visit_Assign(self, node):
        self.generic_visit(node)
        watched = node
        target, value = node.targets[0], node.value
        if isinstance(value, ast.Call) and getattr(value.func, "attr", None) == "astype":
            value = value.func.value
        for total, term in [("left", "right"), ("right", "left")] * isinstance(value, ast.BinOp):
            if ast.unparse(getattr(value, total)) == ast.unparse(target):
                watched = self._with_steps(node, target, value, term)
        # NumPy mishandles overlapping 1-D views of different strides; a copy shows where.
        if isinstance(target, ast.Subscript):
            node.value = _through(_copied, node.value)
        elif isinstance(node.value, ast.Call | ast.BinOp | ast.Subscript):
            node.value = _through(_in_c_order, node.value)
        return watched

    def _with_steps(self, node, target, operation, field):
        """Watches `node` if it is a step of a sum: it adds a term that does not read the total."""
        if not self.loops or not isinstance(operation.op, ast.Add | ast.Sub):
            return node
        term = getattr(operation, field)
        name = next(part.id for part in ast.walk(target) if isinstance(part, ast.Name))
        if isinstance(target, ast.Subscript) and name in re.findall(r"\w+", ast.unparse(term)):
            index = ast.Subscript(ast.Name("np.s_"), target.slice)
            operands = (
                f"{ast.unparse(target.value)}, {ast.unparse(index)}, lambda: {ast.unparse(term)}"
            )
            call = f"_step_unless_read({operands}, _stepped[{node.lineno}])"
            setattr(operation, field, ast.parse(call, mode="eval").body)
            return node
        setattr(operation, field, _through(_step, term))
        total = ast.parse(ast.unparse(target), mode="eval").body
        return [ast.copy_location(ast.Expr(_through(_step, total)), node), node]

    def visit_Return(self, node):
        if isinstance(node.value, ast.Tuple) and isinstance(node.value.elts[0], ast.Tuple):
            self.visit(node.value.elts[0])  # The second half is compared within rounding.
            return node
        return self.generic_visit(node)


def _run(function, call):
    args = arguments(call)
    with warnings.catch_warnings(), np.errstate(all="raise", under="ignore"):
        warnings.simplefilter("error")
        exact, _ = function(*args)
    return [np.asarray(value).tobytes() for value in (*exact, *args)]


def raised_values(program):
    """For each call, the value of its `raise StopIteration`; None if it is not reached."""
    function = define(program.source)
    outcomes = (outcome(function, arguments(call)) for call in program.calls)
    return [ended.value if isinstance(ended, StopIteration) else None for ended in outcomes]


def audit(program):
    """The number of calls that raise as NumPy documents. Raises Unpredictable for the others."""
    tree = _Watch().visit(ast.parse(program.source))
    checks = {check.__name__: check for check in WATCHES}
    stepped = defaultdict(set)
    watched = define(compile(tree, "<watched>", "exec"), _stepped=stepped, **checks)
    plain = define(program.source)
    raising = 0
    for call in program.calls:
        stepped.clear()
        try:
            if _run(watched, call) != _run(plain, call):
                raise Unpredictable
        except (IndexError, ValueError, ZeroDivisionError):
            raising += 1
        except Exception as error:
            raise Unpredictable from error
    return raising
