import contextlib

import pytest

from property.audit import Unpredictable, audit
from property.checks import FAMILIES, check_compiled, check_kernels, check_meshes, check_passes
from property.expressions import HELPERS
from property.program import Program

# For each test, how many seeds of each family CI runs.
SEEDS = {
    "test_every_pass_agrees_with_numpy": {
        "general": 30,
        "wide": 30,
        "stencil": 6,
        "grid": 4,
        "lines": 10,
        "nests": 20,
        "contraction": 12,
        "masks": 8,
        "functions": 30,
        "language": 20,
        "records": 6,
        "scalars": 20,
    },
    "test_compiled_code_agrees_with_numpy": {
        "general": 4,
        "wide": 4,
        "stencil": 3,
        "grid": 3,
        "lines": 3,
        "nests": 3,
        "contraction": 4,
        "masks": 3,
        "functions": 3,
        "language": 2,
        "records": 12,
        "scalars": 12,
    },
    "test_meshes_agree_with_numpy": dict.fromkeys(FAMILIES, 6),
    "test_kernels_compile": {
        "general": 2,
        "wide": 1,
        "stencil": 1,
        "grid": 1,
        "lines": 1,
        "nests": 2,
        "contraction": 2,
        "masks": 1,
        "functions": 1,
        "language": 1,
        "records": 1,
        "scalars": 2,
    },
}


def pytest_generate_tests(metafunc):
    if counts := SEEDS.get(metafunc.function.__name__):
        chosen = metafunc.config.getoption("seeds")
        cases = [(name, seed) for name in FAMILIES for seed in chosen or range(counts[name])]
        metafunc.parametrize(("family", "seed"), cases)


@pytest.fixture
def program(family, seed):
    made = FAMILIES[family](seed)
    print(made)
    return made


def test_every_pass_agrees_with_numpy(program):
    check_passes(program)


def test_compiled_code_agrees_with_numpy(program, target):
    check_compiled(program, target)


def test_meshes_agree_with_numpy(program):
    check_meshes(program)


def test_kernels_compile(program):
    check_kernels(program)


@pytest.mark.parametrize("value", ["(a / 3).sum()", "(a / 3) @ a", "(a / 0).max()"])
def test_the_audit_refuses_what_is_left_open(value):
    source = "def f(a):\n    return ({},), ()"
    calls = ("(array(0, 50, 'float64'),)",)
    assert audit(Program(source.format("a.sum() + a @ a"), calls)) == 0
    with pytest.raises(Unpredictable):
        audit(Program(source.format(value), calls))


@pytest.mark.parametrize(
    ("step", "is_a_sum"),
    [
        ("a[0] -= a[1] / 3", True),
        ("a = (a + 0.1).astype(a.dtype)", True),
        ("bump(a, 0.1)", True),
        ("np.add(0.1, a, out=a)", True),
        ("a[0] -= a[0] / 3", False),
        ("a[i] -= a[-1] / 3", False),
    ],
)
def test_the_audit_knows_which_loops_may_be_reordered(step, is_a_sum):
    source = (
        f"{HELPERS['bump']}def f(a):\n    for i in range(4):\n        {step}\n    return (), ()"
    )
    with pytest.raises(Unpredictable) if is_a_sum else contextlib.nullcontext():
        assert audit(Program(source, ("(array(0, 50, 'float64', 'any'),)",))) == 0
