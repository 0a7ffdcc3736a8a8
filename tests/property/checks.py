"""Holds a program's stages and compiled code against NumPy."""

import contextlib
import functools
import itertools
import random

import numpy as np

import treadle
from agreement import assert_agrees, assert_same, outcome
from property.contractions import contraction_program
from property.functions import function_program
from property.general import general_program
from property.grids import grid_program
from property.language import language_program
from property.lines import lines_program
from property.masks import mask_program
from property.nests import nest_program
from property.program import arguments, enlarged_arguments
from property.records import records_program
from property.scalars import scalars_program
from property.stencils import stencil_program
from property.wide import wide_program
from treadle._testing import Stages

FAMILIES = {
    "contraction": contraction_program,
    "general": general_program,
    "wide": wide_program,
    "stencil": stencil_program,
    "lines": lines_program,
    "nests": nest_program,
    "grid": grid_program,
    "masks": mask_program,
    "functions": function_program,
    "language": language_program,
    "records": records_program,
    "scalars": scalars_program,
}
ENLARGED = "call 1, planned as if large"


@contextlib.contextmanager
def _noting(text):
    try:
        yield
    except Exception as error:
        error.add_note(text)
        raise


def _memory(args):
    """The arrays with all that lies between and around their elements."""
    arrays = [value for value in args if isinstance(value, np.ndarray)]
    return [array if array.base is None else array.base for array in arrays]


class Expectation:
    """What NumPy makes of one call."""

    def __init__(self, function, call):
        self.function = function
        self.call = call
        self.args = arguments(call)
        self.result = outcome(function, self.args)

    def check(self, compiled):
        if isinstance(self.result, Exception):
            assert_agrees(compiled, lambda: arguments(self.call), reference=self.function)
            return
        args = arguments(self.call)
        exact, rounded = compiled(*args)
        assert_same(exact, self.result[0], exact=True)
        assert_same(rounded, self.result[1], where="rounded result")
        assert_same(_memory(args), _memory(self.args), exact=True, where="arguments")


def _plans(program):
    """What to compile for: a name, a maker of arguments, whether sizes are symbols, the call."""
    for number, call in enumerate(program.calls):
        yield f"call {number}", functools.partial(arguments, call), number == 1, call
    # Sizes only guide choices, so what is chosen for large arrays must be right for small ones.
    yield ENLARGED, functools.partial(enlarged_arguments, program.calls[1]), True, program.calls[1]


def check_passes(program):
    """Interprets what each pass leaves, for both targets."""
    function = program.function()
    for plan, planned, symbolic, call in _plans(program):
        expectation = Expectation(function, call)
        seen = set()
        for target in ("cpu", "cuda"):
            with _noting(f"in {plan}, as translated"):
                stages = Stages(function, planned(), target=target, symbolic=symbolic)
            if not stages.accepts(*arguments(call)):
                assert plan == ENLARGED
                break
            for stage, name in enumerate(stages.names):
                with _noting(f"in {plan}, for {target}, after {name} (stage {stage})"):
                    if (text := stages.text(stage)) not in seen:
                        seen.add(text)
                        expectation.check(functools.partial(stages.interpret, stage))


def check_pipeline(program, target):
    """Interprets only what the last pass leaves, in one plan, which the program's text picks."""
    function = program.function()
    plan, planned, symbolic, call = random.Random(program.source).choice(list(_plans(program)))
    with _noting(f"in {plan}, for {target}"):
        stages = Stages(function, planned(), target=target, symbolic=symbolic)
        if not stages.accepts(*arguments(call)):
            assert plan == ENLARGED
            stages = Stages(function, arguments(call), target=target, symbolic=symbolic)
        for served in dict.fromkeys([call, program.calls[-1]]):
            if served == call or stages.accepts(*arguments(served)):
                Expectation(function, served).check(functools.partial(stages.interpret, -1))


def check_kernels(program):
    """Builds the CUDA program, which needs no GPU."""
    for plan, planned, symbolic, call in _plans(program):
        if call != program.calls[-1]:
            with _noting(f"in {plan}, building for cuda"):
                Stages(program.function(), planned(), target="cuda", symbolic=symbolic).build()


def check_meshes(program, target="interpreter"):
    """Simulates each call on a mesh of its own shape."""
    function = program.function()
    for call, mesh in zip(program.calls, itertools.cycle(["2x3", "3", "2x2"])):
        with _noting(f"in call {program.calls.index(call)}, on the mesh {mesh}"):
            simulation = treadle.simulate(function, mesh=mesh, target=target, halo_steps=2)
            Expectation(function, call).check(lambda *args, run=simulation: run(*args).result)


def check_compiled(program, target):
    """Makes each call of one compiled function, so that its sizes become symbols."""
    function = program.function()
    large = () if target.startswith("interpreter") else program.large_calls
    for calls in (program.calls, large):
        compiled = treadle.jit(function, target=target)
        for call in calls:
            with _noting(f"in call {(program.calls + large).index(call)}, compiled for {target}"):
                Expectation(function, call).check(compiled)


CHECKS = {
    "passes": check_passes,
    "pipeline-cpu": functools.partial(check_pipeline, target="cpu"),
    "pipeline-cuda": functools.partial(check_pipeline, target="cuda"),
    "meshes": check_meshes,
    "kernels": check_kernels,
    "cpu": functools.partial(check_compiled, target="cpu"),
    "cuda": functools.partial(check_compiled, target="cuda"),
}
