"""What cannot be compiled is a CompileError that shows the place and says what to do."""

import functools

import numpy as np
import pytest

import treadle
from snippets import function_of

REFUSED = [
    ("np.linalg.eig(a)", "cannot compile np.linalg.eig"),
    ("np.random.rand(3) + a", "random numbers"),
    ("print(a)", "cannot compile print"),
    ("a.tobytes()", "ndarray.tobytes"),
    ("np.sum(a, colour=1)", r"What compiles is np.sum\(a, axis=None"),
    ("a.astype(object)", "dtype object"),
    ("np.sum(a[None], axis=int(a[0]))", "an axis that is known only at run time"),
    ("undefined + a", "'undefined' is not defined"),
    ("{1, 2}", "a set"),
    ("try:\n    a += 1\nfinally:\n    pass\na", "`try`"),
    ("global g; g = a; a", "lives outside the function"),
    ("b = a if a[0] else a + 1; a.shape = (1, -1); b", "a branch or a loop rebinds"),
    ("z = zip(a, a); list(z), list(z)", "second use of an iterator"),
    ("def f(x):\n    return f(x - 1) if x > 0 else 0\nf(a[0])", "nested more than 48 deep"),
    (
        "a[(0,) * 99999]",
        "so long",
    ),
    ("t = ()\nfor i in range(5000):\n    t += (i,)\nt", "`t` keeps changing its form"),
    ("h = []\nfor _ in range(9):\n    a += 1\n    h.append(a)\nh", "Append a copy"),
    ("h = []\nfor _ in range(99):\n    h.append(a * 2)\nh[0][0] = 1\nh", "changes afterwards"),
    ("+".join(["a"] * 700), "nested more than 600 deep"),
    (
        "s = 0\n"
        + "".join(f"{' ' * d}for i{d} in range(len(a)):\n" for d in range(16))
        + f"{' ' * 16}s += a[0]\ns",
        "nested loops that change the type of a variable, such as `s`",
    ),
    ("for k in range(1025):\n    a = a - a[None].sum(k % 2)\na", "at most 1024 iterations"),
    ("t = ()\nfor _ in (0,) * 99:\n    t = (t,)\nlen(t)", "tuples that are nested more than 48"),
    ("list(itertools.product(a, repeat=3000))", "code that is nested more than 600 deep"),
    ("list(itertools.product(a, repeat=10**9))", "so long a tuple"),
    ("a.reshape((1,) * 12 + (3,))", "more than 12 dimensions"),
]


@pytest.mark.parametrize(("body", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_is_refused(body, message):
    with pytest.raises(treadle.CompileError, match=message):
        treadle.jit(function_of(body, "a"), target="interpreter")(np.ones(3))


def test_error_points_into_the_helper():
    def helper(a):
        return 1 + np.linalg.svd(a)

    with pytest.raises(treadle.CompileError) as caught:
        treadle.jit(lambda a: helper(a), target="interpreter")(np.ones((2, 2)))
    assert str(caught.value).splitlines() == [
        f"{__file__}:{helper.__code__.co_firstlineno + 1}:20: cannot compile np.linalg.svd",
        "    return 1 + np.linalg.svd(a)",
        "               ^~~~~~~~~~~~~~~~",
        "Call it outside the function, and pass the result in. docs/numpy.md lists what compiles.",
    ]


def test_wrapper_that_is_not_python_is_named():
    cached = functools.cache(lambda x: x)
    with pytest.raises(treadle.CompileError, match="Take the decorator off"):
        treadle.jit(lambda x: cached(x), target="interpreter")(1)


def test_callers_list_cannot_change_its_length():
    with pytest.raises(treadle.CompileError, match="belongs to the caller"):
        treadle.jit(lambda log: log.append(1), target="interpreter")([])


def test_changed_object_cannot_have_two_names():
    def shift(first, second):
        first[0] = 5
        return second[0]

    compiled = treadle.jit(shift, target="interpreter")
    assert compiled([1], [2]) == 2
    with pytest.raises(treadle.CompileError, match="`first`, which is also `second`"):
        compiled(*[[1]] * 2)


def test_arguments_that_do_not_fit_raise_type_error():
    with pytest.raises(TypeError, match="missing a required argument: 'b'"):
        treadle.jit(lambda a, b: a + b, target="interpreter")(1)
