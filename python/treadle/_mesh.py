"""Functions and arrays that are spread over the ranks of an MPI job."""

import functools
import operator
import types
from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from treadle import _native
from treadle._native import DistributedArray
from treadle._pickling import Picklable

Mesh = str | int | tuple[int, ...]


def mesh_name(mesh: Mesh) -> str:
    """As "4x2"; `(4, 2)` means the same."""
    return "x".join(map(str, mesh)) if isinstance(mesh, tuple | list) else str(mesh)


def steps_or_zero(halo_steps: int | None) -> int:
    """As the native functions take it: 0 leaves the choice open."""
    return 0 if halo_steps is None else min(operator.index(halo_steps), 1 << 30)


class Partitioned:
    """What functions on ranks and on simulated chiplets have in common."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], native: _native.MeshFunction):
        functools.update_wrapper(self, function, updated=())
        self._native = native

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs it."""
        raise NotImplementedError

    @property
    def mesh(self) -> str:
        """Such as "4x2"."""
        return mesh_name(self._native.grid)

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """How this call's arrays would lie, and for each line what it sends or why it is not split.

        It needs no other rank.
        """
        return self._native.explain(args, kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)


class MeshFunction(Partitioned, Picklable):
    """A function that all ranks of an MPI job run together. Make one with `jit(mesh=...)`."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Every rank makes the same call, and gets all the results."""
        return self._native.call(args, kwargs)

    def source(self, /, *args: Any, **kwargs: Any) -> str:
        """The code that each rank would run. It needs no other rank."""
        from treadle._jit import Source

        return Source.of(*self._native.source(args, kwargs))

    def __repr__(self) -> str:
        return f"<treadle.jit({self.__wrapped__!r}, mesh={self.mesh!r})>"


def distributed(
    shape: SupportsIndex | Iterable[SupportsIndex],
    fill: ArrayLike | Callable[..., ArrayLike] = 0,
    *,
    mesh: Mesh,
    dtype: DTypeLike = np.float64,
) -> DistributedArray:
    """An array of which each rank allocates and fills only its own block. All ranks call it.

    Args:
        shape: Of the whole array.
        fill: A number; an array that broadcasts to `shape`, such as a `np.memmap`; or a function
            that takes each axis's indices, as arrays that broadcast together.
        mesh: That of the functions which will take the array.
        dtype: The type of its elements.
    """
    extents = [operator.index(n) for n in (shape if isinstance(shape, Iterable) else [shape])]

    def contents(index: tuple[slice, ...]) -> ArrayLike:
        if callable(fill):
            return fill(*np.ix_(*(np.arange(part.start, part.stop) for part in index)))
        return np.broadcast_to(fill, extents)[index]

    return _native.make_distributed(mesh_name(mesh), extents, np.dtype(dtype), contents)


def rank() -> int:
    """This process's number in its MPI job; 0 if no launcher started it."""
    return _native.rank()
