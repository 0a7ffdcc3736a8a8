"""treadle.jit, and the functions that it returns."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, overload

from treadle import _native
from treadle._export import RUNTIME, Exported, argument_names
from treadle._mesh import Mesh, MeshFunction, mesh_name, steps_or_zero
from treadle._pickling import Picklable
from treadle._profile import Profile
from treadle._view import View


class Statistics(NamedTuple):
    """What a function has compiled so far."""

    variants: int
    """How many variants it holds."""
    compiled: int
    """How many were built by the compilers."""
    from_disk: int
    """How many came from the disk cache."""


class Source(str):
    """Generated code, as one text that both a C compiler and a CUDA compiler accept."""

    host: str
    """The C alone."""
    device: str
    """The CUDA alone; empty if there are no kernels."""

    @classmethod
    def of(cls, host: str, device: str) -> Self:
        """Joins the two halves of a program."""
        text = cls(f"#ifdef __CUDACC__\n{device}\n#else\n{host}\n#endif\n" if device else host)
        text.host, text.device = host, device
        return text


class Function(_native.Function, Picklable):
    """A function that is compiled when it is called. Make one with `jit`."""

    __wrapped__: Callable[..., Any]

    def __init__(
        self, function: Callable[..., Any], target: str, arch: str, fastmath: bool, block: int
    ):
        functools.update_wrapper(self, function)
        self._target, self._arch, self._fastmath, self._block = target, arch, fastmath, block
        self._options = {"target": target, "arch": arch, "fastmath": fastmath, "block": block}

    def explain(
        self, /, *args: Any, target: str | None = None, arch: str | None = None, **kwargs: Any
    ) -> str:
        """Where this call would run, and for each line what was done to it, or why not."""
        return _native.explain(self, args, kwargs, target or self._target, arch or self._arch)

    def source(
        self, /, *args: Any, target: str | None = None, arch: str | None = None, **kwargs: Any
    ) -> Source:
        """The code that this call would run. It needs no GPU and no compiler."""
        target = target or ("cuda" if arch else self._target)
        return Source.of(*_native.source(self, args, kwargs, target, arch or self._arch))

    def view(
        self, /, *args: Any, target: str | None = None, arch: str | None = None, **kwargs: Any
    ) -> View:
        """A page with this call's source, remarks, dataflow and code. It needs no GPU."""
        target = target or ("cuda" if arch else self._target)
        return View(_native.view(self, args, kwargs, target, arch or self._arch))

    def profile(self, /, *args: Any, target: str | None = None, **kwargs: Any) -> Profile:
        """Makes the call, and gives the time, the bytes and the share of the roofline by line."""
        options = (target or self._target, self._arch, self._fastmath, self._block)
        measured = _native.profile(self.__wrapped__, args, kwargs, *options)
        return Profile._of(getattr(self, "__name__", "the function"), measured)

    def export(
        self,
        /,
        *args: Any,
        path: str | os.PathLike[str],
        target: str | None = None,
        arch: str | Sequence[str] | None = None,
        any_size: bool = False,
        cores: int = 0,
        **kwargs: Any,
    ) -> Exported:
        """Writes a shared library and a C header for calls like this one. They need no Python.

        Args:
            path: The library, such as "libheat.so". Then the header is "heat.h" beside it, and
                declares `heat_call`.
            arch: One GPU architecture or several, such as ["sm_80", "sm_90"]. None need be here.
            any_size: Whether to leave sizes to run time. If not, they must be this call's.
            cores: The threads or multiprocessors to plan for; by default this machine's.
        """
        files = Exported.at(path)
        if not 0 <= cores <= 1 << 16:
            raise ValueError(f"there is no processor with {cores} cores to plan for")
        target = target or ("cuda" if arch else self._target)
        if target.lower() == "cpu" and arch:
            raise ValueError("arch names GPUs: a library for the CPU runs on all of its kind")
        if not arch and target.lower() == "cuda":
            arch = self._arch
        architectures = [arch] if arch and isinstance(arch, str) else list(arch or ())
        passed = argument_names(self.__wrapped__, len(args), kwargs)
        options = (target, architectures, self._fastmath, self._block, any_size, cores)
        names = (files.library.name, files.header.stem, str(RUNTIME))
        files.write(*_native.export(self.__wrapped__, args, kwargs, passed, *options, *names))
        return files

    def graph(self, /, *args: Any, **kwargs: Any) -> str:
        """This call's graph, before any pass, as JSON that the C++ API loads."""
        return _native.graph(self, args, kwargs, self._target, self._arch)

    def target_for(self, /, *args: Any, **kwargs: Any) -> str:
        """Where this call would run: "cpu" or "cuda"."""
        gpu = _native.place(self, args, kwargs, self._target, self._arch)
        return "cpu" if gpu is None else "cuda"

    @property
    def statistics(self) -> Statistics:
        """What it has compiled so far."""
        return Statistics(*_native.statistics(self))

    def __repr__(self) -> str:
        return f"<treadle.jit({self.__wrapped__!r}, target={self._target!r})>"


@overload
def jit(
    function: Callable[..., Any],
    /,
    *,
    target: str | None = ...,
    arch: str | None = ...,
    fastmath: bool | None = ...,
    block: int | None = ...,
) -> Function: ...


@overload
def jit(
    *,
    target: str | None = ...,
    arch: str | None = ...,
    fastmath: bool | None = ...,
    block: int | None = ...,
) -> Callable[[Callable[..., Any]], Function]: ...


@overload
def jit(
    function: Callable[..., Any], /, *, mesh: Mesh, halo_steps: int | None = ..., **options: Any
) -> MeshFunction: ...


@overload
def jit(
    *, mesh: Mesh, halo_steps: int | None = ..., **options: Any
) -> Callable[[Callable[..., Any]], MeshFunction]: ...


def jit(  # type: ignore[misc]
    function: Callable[..., Any] | None = None,
    /,
    *,
    target: str | None = None,
    arch: str | None = None,
    fastmath: bool | None = None,
    block: int | None = None,
    mesh: Mesh | None = None,
    halo_steps: int | None = None,
) -> Any:
    """Compiles a NumPy function when it is called. Works as a decorator, with options or without.

    Args:
        function: The function. If it comes from `jit`, it passes on the options not given here.
        target: "cpu", "cuda", or "auto" (the default): where the arrays lie, or for arrays in host
            memory, where the call is predicted to end first.
        arch: The GPU architecture to build for, such as "sm_90"; by default that of the GPU.
        fastmath: Gives up the order and rounding of floating-point operations for speed.
        block: The threads in a GPU kernel's block: a multiple of 32, up to 1024.
        mesh: Such as "2x2": splits the function among that many ranks of an MPI job.
        halo_steps: On a mesh, how many steps a stencil takes for each exchange of halos; by
            default as many as need little work to be done twice.
    """
    options: dict[str, Any] = {"target": target, "arch": arch, "fastmath": fastmath, "block": block}
    options |= {"mesh": mesh, "halo_steps": halo_steps}
    if function is None:
        return functools.partial(jit, **options)
    if not callable(function):
        raise TypeError(
            f'jit takes a function, and options by name: jit(target="cpu"). Got {function!r}'
        )
    if isinstance(function, Function | MeshFunction):
        given = {name: value for name, value in options.items() if value is not None}
        return jit(function.__wrapped__, **(function._options | given))
    chosen = (function, target or "auto", arch or "", bool(fastmath), block or 0)
    if mesh is None:
        if halo_steps is not None:
            raise TypeError("halo_steps is for a function on a mesh: give mesh= too")
        return Function(*chosen)
    native = _native.MeshFunction(
        *chosen, mesh_name(mesh), steps_or_zero(halo_steps), _native.Purpose.RANKS
    )
    on_mesh = MeshFunction(function, native)
    on_mesh._options = options
    return on_mesh
