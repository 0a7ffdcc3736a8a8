"""Engineering: topology optimisation finds the stiffest bridge that a given weight can make."""

from typing import Any

import matplotlib
import numpy as np
import runner
from runner import Array


def element_stiffness(poisson: float = 0.3) -> Array:
    """Of a unit square in plane stress, with corners in the order 00, 01, 10, 11 of (y, x)."""
    elasticity = np.array([[1, poisson, 0], [poisson, 1, 0], [0, 0, (1 - poisson) / 2]])
    stiffness = np.zeros((8, 8))
    gauss = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)
    for y in gauss:
        for x in gauss:
            strain = np.zeros((3, 8))
            strain[0, 0::2] = strain[2, 1::2] = [y - 1, 1 - y, -y, y]
            strain[1, 1::2] = strain[2, 0::2] = [x - 1, -x, 1 - x, x]
            stiffness += strain.T @ elasticity @ strain / (4 * (1 - poisson**2))
    return stiffness


ELEMENT = element_stiffness()


def settle(u: Array, stiffness: Array, corners: Array, load: Array, free: Array) -> None:
    """Moves the displacements `u` to equilibrium, by conjugate gradients with no matrix."""

    def assemble(forces: Array) -> Array:
        return np.bincount(corners.ravel(), (stiffness[:, None] * forces).ravel(), len(u))

    scale = free / assemble(np.diag(ELEMENT))
    residual = load - assemble(u[corners] @ ELEMENT)
    direction = scale * residual
    error = residual @ direction
    while error > 1e-10 * (load @ load):
        response = assemble(direction[corners] @ ELEMENT)
        length = error / (direction @ response)
        u += length * direction
        residual -= length * response
        error, previous = residual @ (scale * residual), error
        direction = scale * residual + error / previous * direction


def blur(a: Array) -> Any:
    p = np.pad(a, 1, mode="edge")
    rows = p[:-2] + 2 * p[1:-1] + p[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def optimise(density: Array, corners: Array, load: Array, free: Array, rounds: int) -> Array:
    """Moves material to where it is strained most, and keeps its total."""
    weight = density.sum()
    u = np.zeros_like(load)
    for _ in range(rounds):
        settle(u, 1e-3 + density.ravel() ** 3, corners, load, free)
        energy = np.einsum("ei,ij,ej->e", u[corners], ELEMENT, u[corners]).reshape(density.shape)
        wanted = np.sqrt(density * blur(density**3 * energy))
        least, most = np.maximum(density - 0.2, 1e-3), np.minimum(density + 0.2, 1)
        low, high = 1e-6, 1e6
        while high > low * (1 + 1e-12):
            price = np.sqrt(low * high)
            density = np.clip(wanted / price, least, most)
            low, high = (price, high) if density.sum() > weight else (low, price)
    return density


def half_span(size: int) -> tuple[Array, Array, Array, Array, int]:
    """The right half of a bridge, which is loaded along its deck and rests on its end."""
    width, height = size // 2, size // 3
    nodes = np.arange((height + 1) * (width + 1)).reshape(height + 1, width + 1)
    around = np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]], axis=-1)
    corners = (2 * around[..., None] + [0, 1]).reshape(-1, 8)
    load, free = np.zeros((2, height + 1, width + 1, 2))
    load[-1, :, 1] = 1 / width
    free[:] = 1
    free[:, 0, 0] = free[-1, -1] = 0
    return np.full((height, width), 0.22), corners, load.ravel(), free.ravel(), 40


def colours(density: Array) -> Any:
    whole = np.pad(np.hstack([density[:, ::-1], density]), 8)
    return matplotlib.colormaps["bone_r"](np.kron(whole, np.ones((3, 3))))


if __name__ == "__main__":
    runner.main(optimise, half_span, colours, size=180)
