"""How compiled functions travel to other processes, by pickle or by cloudpickle."""

import contextlib
import functools
import inspect
import linecache
import os
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

_SCRIPTS = ("__main__", "__mp_main__")

Sources = dict[tuple[str, int], tuple[str, list[str]]]
"""By a function's name and first line: the name of its file, and its own lines."""


class Picklable:
    """What `jit` made of `__wrapped__`, given `_options`."""

    __wrapped__: Any
    __qualname__: str
    _options: dict[str, Any]

    @functools.cached_property
    def _twin(self) -> FunctionType:
        """A copy of the plain function that pickle can find: a decorator hides the original."""
        plain = self.__wrapped__
        twin = FunctionType(
            plain.__code__, plain.__globals__, plain.__name__, plain.__defaults__, plain.__closure__
        )
        twin.__kwdefaults__ = plain.__kwdefaults__
        twin.__qualname__ = f"{self.__qualname__}._twin"
        return twin

    def __reduce__(self) -> str | tuple[Any, ...]:
        function = self.__wrapped__
        named = _named(self.__module__, getattr(self, "__qualname__", ""))
        if named is self:
            # cloudpickle's receivers lack the sender's script, so it sends plain functions whole.
            if self.__module__ not in _SCRIPTS or not inspect.isfunction(function):
                return str(self.__qualname__)
            function = self._twin
        elif isinstance(named, Picklable) and named.__wrapped__ is function:
            function = named  # It has other options, but only through it can pickle find the rest.
        codes = (each.__code__ for each in _sent_whole(function, set()))
        sources = {(code.co_qualname, code.co_firstlineno): _excerpt(code) for code in codes}
        return restore, (function, self._options, sources)


def _named(module: str, name: str) -> Any:
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _sent_whole(value: Any, seen: set[int]) -> Iterator[FunctionType]:
    """The functions that cloudpickle copies along with `value`, since no import would find them."""
    if id(value) in seen or isinstance(value, Picklable):
        return
    seen.add(id(value))
    used: list[Any] = []
    if inspect.ismethod(value):
        used = [value.__func__, value.__self__]
    elif not (inspect.isfunction(value) or inspect.isclass(value)):
        used = [type(value)]
    elif value.__module__ not in _SCRIPTS and _named(value.__module__, value.__qualname__) is value:
        return
    elif inspect.isfunction(value):
        yield value
        used = [*map(value.__globals__.get, _names_in(value.__code__)), *(value.__defaults__ or ())]
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is empty.
                used.append(cell.cell_contents)
    else:
        used = [*vars(value).values(), *value.__bases__]
    for other in used:
        yield from _sent_whole(other, seen)


def _excerpt(code: CodeType) -> tuple[str, list[str]]:
    last = max(end or 0 for _, end, _, _ in code.co_positions())
    return code.co_filename, linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last]


def _lend_source(function: FunctionType, file: str, excerpt: list[str]) -> None:
    """Puts it where the compiler looks. cloudpickle drops even the name of the file."""
    if function.__code__.co_filename != file:
        function.__code__ = function.__code__.replace(co_filename=file)
    lines, start = linecache.getlines(file), function.__code__.co_firstlineno - 1
    place = slice(start, start + len(excerpt))
    if lines[place] != excerpt and not os.path.isfile(file):
        lines = lines + ["\n"] * (place.stop - len(lines))
        lines[place] = excerpt
        linecache.cache[file] = (0, None, lines, file)


def restore(function: Callable[..., Any], options: dict[str, Any], sources: Sources) -> Any:
    """Stored pickles call this by its name."""
    from treadle._jit import jit

    if isinstance(function, Picklable):
        return jit(function.__wrapped__, **options)
    name = getattr(function, "__qualname__", "")
    if name.endswith("._twin"):
        name = name.removesuffix("._twin")
        if getattr(own := _named(function.__module__, name), "_twin", None) is function:
            return own
        function.__qualname__ = name
    for each in _sent_whole(function, set()):
        if source := sources.get((each.__code__.co_qualname, each.__code__.co_firstlineno)):
            _lend_source(each, *source)
    return jit(function, **options)
