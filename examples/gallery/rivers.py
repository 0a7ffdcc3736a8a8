"""Geology: rivers cut valleys into a rising island, by the stream-power law."""

import matplotlib
import matplotlib.colors
import numpy as np
import runner
from runner import Array

NEIGHBOURS = [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)]


def downhill(height: Array) -> tuple[Array, Array]:
    """The cell to which each one drains, which for a pit is itself, and how far away that is."""
    cells = np.arange(height.size).reshape(height.shape)
    receiver, distance, steepest = cells.copy(), np.ones_like(height), np.zeros_like(height)
    for shift in NEIGHBOURS:
        length = np.hypot(*shift)
        slope = (height - np.roll(height, shift, (0, 1))) / length
        steeper = slope > steepest
        receiver[steeper] = np.roll(cells, shift, (0, 1))[steeper]
        distance[steeper] = length
        steepest[steeper] = slope[steeper]
    return receiver.ravel(), distance.ravel()


def erode(height: Array, uplift: Array, steps: int) -> Array:
    """Returns the land's height and, for each cell, the area that drains through it."""
    z = height.ravel()
    area = np.ones(z.size)
    for _ in range(steps):
        height += uplift
        receiver, distance = downhill(height)
        upstream = np.argsort(z, stable=True)

        area[:] = 1
        for cell in upstream[::-1]:
            if receiver[cell] != cell:
                area[receiver[cell]] += area[cell]

        # An implicit step: each cell sinks towards its receiver, which has already moved.
        power = 0.3 * np.sqrt(area) / distance
        for cell in upstream:
            z[cell] = (z[cell] + power[cell] * z[receiver[cell]]) / (1 + power[cell])
    return np.stack([height, area.reshape(height.shape)])


def island(size: int) -> tuple[Array, Array, int]:
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    angle = np.arctan2(y, x)
    coast = 0.8 + 0.09 * np.sin(3 * angle) + 0.05 * np.cos(7 * angle)
    inland = np.clip(1 - np.hypot(x, y) / coast, 0, None)
    roughness = np.random.default_rng(1).random((size, size))
    return (inland > 0) * (20 * inland + roughness), np.sqrt(inland), 100


def colours(result: Array) -> Array:
    height, area = result
    sun = matplotlib.colors.LightSource()
    picture = sun.shade(
        height, matplotlib.colormaps["terrain"], vmin=-height.max() / 3, blend_mode="soft"
    )
    picture[(height <= 0) | (area > 160), :3] = 0.1, 0.3, 0.55
    return picture


if __name__ == "__main__":
    runner.main(erode, island, colours, size=400)
