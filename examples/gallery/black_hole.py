"""Astrophysics: a black hole bends the light of the glowing disc around it."""

from typing import Any

import matplotlib
import numpy as np
import runner
from runner import Array

# Lengths are in Schwarzschild radii. The disc begins at the last stable orbit.
INNER, OUTER, DISTANCE = 3.0, 12.0, 30.0


def photograph(width: int, height: int, tilt: float) -> Array:
    """Follows a ray back from each pixel, until it meets the disc, falls in or escapes."""
    right, up = np.meshgrid(np.linspace(-0.48, 0.48, width), np.linspace(0.27, -0.21, height))
    outward = np.array([np.cos(tilt), 0.0, np.sin(tilt)])
    upward = np.array([-np.sin(tilt), 0.0, np.cos(tilt)])
    velocity = right[..., None] * np.cross(upward, outward) + up[..., None] * upward - outward
    velocity /= np.linalg.norm(velocity, axis=-1, keepdims=True)
    position = np.zeros_like(velocity) + DISTANCE * outward
    momentum = np.cross(position, velocity)
    pull = 1.5 * (momentum**2).sum(axis=-1)

    light = np.zeros((height, width))
    flying = np.ones((height, width), dtype=bool)
    for _ in range(300):
        r = np.linalg.norm(position, axis=-1)
        flying &= (r > 1) & (r < 2 * DISTANCE)
        step = np.where(flying, 0.03 * r, 0.0)
        velocity -= (step * pull / r**5)[..., None] * position
        moved = position + step[..., None] * velocity

        before, after = position[..., 2], moved[..., 2]
        crossed = before * after < 0
        share = before[crossed] / (before[crossed] - after[crossed])
        spot = position[crossed] + share[:, None] * (moved[crossed] - position[crossed])
        radius = np.zeros((height, width))
        radius[crossed] = np.hypot(spot[:, 0], spot[:, 1])
        hit = (radius > INNER) & (radius < OUTER)
        light[hit] = brightness(radius[hit], momentum[..., 2][hit])
        flying &= ~hit
        position = moved
    return light


def brightness(r: Array, momentum: Array) -> Any:
    """A thin disc's glow, shifted by gravity and by the gas's speed towards us."""
    shift = np.sqrt(1 - 1.5 / r) / (1 + momentum * np.sqrt(0.5 / r**3))
    return shift**4 * (1 - np.sqrt(INNER / r)) / r**3


def colours(light: Array) -> Any:
    return matplotlib.colormaps["afmhot"]((light / light.max()) ** 0.45)


if __name__ == "__main__":
    runner.main(photograph, lambda size: (size, size // 2, 0.15), colours, size=720)
