"""Materials science: a crystal grows into a supercooled melt, by Kobayashi's phase-field model."""

from typing import Any

import matplotlib
import numpy as np
import runner
from runner import Array

DX, DT = 0.03, 1e-4
RELAXATION, WIDTH, ANISOTROPY, LATENT_HEAT = 3e-4, 0.01, 0.04, 1.8


def slope(f: Array, axis: int) -> Any:
    return (np.roll(f, -1, axis) - np.roll(f, 1, axis)) / (2 * DX)


def laplacian(f: Array) -> Any:
    """On nine points, which favour no direction of the grid."""
    rows = np.roll(f, 1, 0) + 4 * f + np.roll(f, -1, 0)
    return (np.roll(rows, 1, 1) + 4 * rows + np.roll(rows, -1, 1) - 36 * f) / (6 * DX**2)


def grow(solid: Array, arms: int, steps: int) -> Array:
    """`solid` is 1 in the crystal and 0 in the melt. Returns the step at which each point froze."""
    heat = np.zeros_like(solid)
    frozen = np.zeros_like(solid)
    for step in range(steps):
        dy, dx = slope(solid, 0), slope(solid, 1)
        angle = arms * np.arctan2(dx, dy)
        width = WIDTH * (1 + ANISOTROPY * np.cos(angle))
        twist = -width * WIDTH * ANISOTROPY * arms * np.sin(angle)
        surface = slope(twist * dy, 1) - slope(twist * dx, 0) + width**2 * laplacian(solid)
        drive = 0.9 / np.pi * np.arctan(10 * (1 - heat))
        change = DT / RELAXATION * (surface + solid * (1 - solid) * (solid - 0.5 + drive))
        solid += change
        heat += DT * laplacian(heat) + LATENT_HEAT * change
        frozen[(solid > 0.5) & (frozen == 0)] = step + 1
    return frozen


def seed(size: int) -> tuple[Array, int, int]:
    y, x = np.indices((size, size)) - size // 2
    return (np.hypot(x, y) < 4).astype(float), 6, 11 * size


def colours(frozen: Array) -> Any:
    shade = np.where(frozen > 0, 0.35 + 0.65 * frozen / frozen.max(), 0.0)
    return matplotlib.colormaps["Blues_r"](shade)


if __name__ == "__main__":
    runner.main(grow, seed, colours, size=300)
