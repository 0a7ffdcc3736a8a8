"""How each framework takes its arrays, and how to wait for it."""

import argparse
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import treadle

PEERS = ("numba", "jax", "pythran", "dace", "docc", "cupy")


@dataclass(frozen=True)
class Framework:
    copy: Callable[[Any], Any] = np.copy
    """Makes a NumPy array into a new one of its own."""
    wait: Callable[[Any], object] = lambda _: None
    """Returns once these values have been computed."""
    fetch: Callable[[Any], Any] = np.asarray
    """Makes a result into a NumPy array."""
    in_any_order: bool = False
    """Whether it returns what NumPy writes in place, in an order of its own."""
    call: Callable[[Any, list[Any], list[int]], Any] = lambda function, values, _: function(*values)
    """Calls a function on a list of arguments, of which those at some positions are outputs."""


def _through_cupy(function: Any, arguments: list[Any], outputs: list[int]) -> Any:
    """Uploads the arrays, and brings back the results and the arguments that are outputs."""
    cupy = importlib.import_module("cupy")
    uploaded = [cupy.asarray(x) if isinstance(x, np.ndarray) else x for x in arguments]
    returned = function(*uploaded)
    for k in outputs:
        uploaded[k].get(out=arguments[k])
    if isinstance(returned, tuple | list):
        return [cupy.asnumpy(value) for value in returned]
    return None if returned is None else cupy.asnumpy(returned)


def require_gpu(parser: argparse.ArgumentParser) -> None:
    """Ends the command with the reason if no GPU can be used."""
    try:
        treadle.to_device(np.zeros(1))
    except treadle.DeviceError as error:
        parser.error(str(error))


def for_treadle(on_device: bool) -> Framework:
    if not on_device:
        return Framework()
    return Framework(treadle.to_device, lambda _: treadle.synchronize())


def import_peer(name: str) -> None:
    """Imports once what each forked process would take seconds to. That starts no thread."""
    parts = {"dace": "dace.transformation.auto.auto_optimize", "docc": "docc.python"}
    importlib.import_module(parts.get(name, name))


def for_peer(name: str, target: str, on_device: bool) -> Framework:
    """JAX keeps its arrays with the target, wherever Treadle's lie."""
    module = importlib.import_module(name)
    if name == "cupy" and not on_device:
        return Framework(call=_through_cupy)
    if name == "cupy":
        return Framework(module.array, lambda _: module.cuda.Device().synchronize(), module.asnumpy)
    if name == "jax":
        module.config.update("jax_enable_x64", True)
        module.config.update("jax_platforms", "cpu" if target == "cpu" else "")
        return Framework(module.numpy.array, module.block_until_ready, in_any_order=True)
    if name == "dace":  # It returns a scalar as an array of one element.
        return Framework(fetch=lambda x: x.reshape(()) if np.shape(x) == (1,) else np.asarray(x))
    return Framework()
