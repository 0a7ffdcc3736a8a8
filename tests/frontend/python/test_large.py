"""Programs far larger than usual go through the whole pipeline."""

import functools

import pytest

from agreement import assert_agrees
from snippets import function_of, sample
from treadle._testing import Stages

BODIES = {
    "terms": " + ".join(f"{k} * a[{k % 9} : {k % 9 - 9}]" for k in range(500)),
    "loop body": "for i in range(len(a)):\n    x = a[i]\n"
    + "".join(f"    x = x * 0.5 + {k}\n" for k in range(2000))
    + "    a[i] = x\na",
    "rebindings": "".join(f"if a[{k % 12}] > 0:\n    a = 1 - a\n" for k in range(100)) + "a",
    "branches": "".join(f"{' ' * d}if a[0] > {-d - 3}:\n{' ' * d} a += 1\n" for d in range(90))
    + "a",
}


@pytest.mark.parametrize("name", BODIES)
def test_agrees_with_numpy(name):
    def make_args():
        return (sample("f8", (12,)),)

    function = function_of(BODIES[name], "a")
    compiled = functools.partial(Stages(function, make_args()).interpret, -1)
    assert_agrees(compiled, make_args, reference=function, exact=True)
