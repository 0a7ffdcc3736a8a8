"""Validates and times one benchmark in each framework."""

import statistics
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

import treadle

from .case import Case, Kernel, Suite
from .frameworks import Framework, for_peer, for_treadle, import_peer
from .isolation import isolated
from .programs import Array
from .roofline import least_seconds
from .timing import samples
from .validation import Verdict, judge, matched


@dataclass(frozen=True)
class Settings:
    preset: str
    target: str
    arrays: str
    """Where Treadle's arguments lie: "host" or "device"."""
    validate: str
    """What gives the right answer: "numpy", Treadle's "cpu" target, or "none"."""
    time_numpy: bool
    peers: list[str]
    repeat: int
    seconds: float
    """No further call is timed once those so far have taken this long."""
    fastmath: bool
    roofline: treadle.Roofline | None
    peer_limit: float
    """The seconds that one variant of a peer may take on the CPU, its build included."""


@dataclass
class Result:
    """What one framework made of one benchmark. Without an error it has its times."""

    seconds: float | None = None
    """The median call, after the first."""
    first_call: float | None = None
    calls: int = 0
    verdict: Verdict = "unchecked"
    variant: str = ""
    error: str = ""

    @property
    def counts(self) -> bool:
        return self.seconds is not None and self.verdict != "WRONG"


@dataclass
class Row:
    name: str
    results: dict[str, Result] = field(default_factory=dict)
    """By framework."""
    least_seconds: float | None = None
    """On the machine's roofline."""


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _call(case: Case, function: Kernel, framework: Framework) -> tuple[float, list[Any]]:
    """Runs on fresh copies of the arrays. Returns the time and the outputs."""
    arguments = [framework.copy(x) if isinstance(x, np.ndarray) else x for x in case.arguments]
    framework.wait(arguments)
    start = time.perf_counter()
    returned = framework.call(function, arguments, case.outputs)
    framework.wait(returned)
    seconds = time.perf_counter() - start
    if not isinstance(returned, tuple | list):
        returned = [] if returned is None else [returned]
    # A kernel that returns nothing and names no output is judged by all its arrays.
    arrays = [k for k, argument in enumerate(case.arguments) if isinstance(argument, np.ndarray)]
    outputs = case.outputs if case.outputs or returned else arrays
    written = [arguments[k] for k in outputs if not any(arguments[k] is x for x in returned)]
    return seconds, [*returned, *written]


def _run(
    case: Case,
    settings: Settings,
    turn: AbstractContextManager[Any],
    reference: list[Array],
    function: Kernel,
    framework: Framework,
) -> Result:
    result = Result()
    try:
        with turn:
            result.first_call, outputs = _call(case, function, framework)
            # Copies, so that the next call can reuse the memory of this one.
            outputs = [np.copy(framework.fetch(x)) for x in outputs] if reference else []
            times = samples(
                lambda: _call(case, function, framework)[0],
                most=settings.repeat,
                seconds=settings.seconds,
            )
        if framework.in_any_order:
            outputs = matched(reference, outputs, case.tolerance)
        if reference:
            result.verdict = judge(reference, outputs, case.tolerance)
        result.seconds, result.calls = statistics.median(times), len(times)
    except Exception as error:
        result.error = describe(error)
    return result


def _beside_an_array(function: Kernel) -> Kernel:
    """Results lie with the arrays among the arguments, so a function of scalars needs one."""

    def beside(_array: Array, *arguments: Any) -> Any:
        return function(*arguments)

    return beside


def _reference(case: Case, validate: str) -> list[Array]:
    if validate == "none":
        return []
    function = case.function if validate == "numpy" else treadle.jit(case.function, target="cpu")
    return [np.asarray(output) for output in _call(case, function, Framework())[1]]


def _run_peer(
    case: Case,
    settings: Settings,
    turn: AbstractContextManager[Any],
    reference: list[Array],
    function: Kernel,
    peer: str,
) -> Result:
    def job(turn: AbstractContextManager[Any]) -> Result:
        framework = for_peer(peer, settings.target, settings.arrays == "device")
        return _run(case, settings, turn, reference, function, framework)

    try:
        if settings.target != "cpu":  # CUDA does not survive a fork.
            return job(turn)
        import_peer(peer)
        with turn:  # A child that is killed could not give it back.
            return isolated(partial(job, nullcontext()), settings.peer_limit)
    except Exception as error:
        return Result(error=describe(error))


def measure(suite: Suite, name: str, settings: Settings, turn: AbstractContextManager[Any]) -> Row:
    """A peer's result is that of its fastest variant that is right. Calls are timed in `turn`."""
    case = suite.load(name, settings.preset)
    on_device = settings.arrays == "device"
    setting = case, settings, turn, _reference(case, settings.validate)
    row = Row(name)
    jit = partial(treadle.jit, target=settings.target, fastmath=settings.fastmath)
    compiled: Kernel = jit(case.function)
    if on_device and not any(isinstance(x, np.ndarray) for x in case.arguments):
        compiled = partial(jit(_beside_an_array(case.function)), treadle.to_device(np.empty(1)))
    row.results["treadle"] = _run(*setting, compiled, for_treadle(on_device))
    if settings.roofline and row.results["treadle"].counts:
        row.least_seconds = least_seconds(settings.roofline, case)
    if settings.time_numpy:
        row.results["numpy"] = _run(case, settings, turn, [], case.function, Framework())
    for peer in settings.peers:
        try:
            tried = [
                replace(_run_peer(*setting, function, peer), variant=variant)
                for variant, function in case.variants(peer).items()
            ]
        except Exception as error:
            tried = [Result(error=describe(error))]
        if tried:
            row.results[peer] = min(tried, key=lambda r: (not r.counts, r.seconds or 0))
    return row
