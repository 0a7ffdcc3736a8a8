"""Quantum physics: Hofstadter's butterfly, the energies of an electron on a lattice in a field.

Energy runs across the picture, and the magnetic flux through a cell up it. Each gap between the
bands has the colour of its Hall conductance, which is a whole number.
"""

from typing import Any

import matplotlib
import numpy as np
import runner
from runner import Array


def states_below(energy: Array, flux: Array, sites: int) -> Array:
    """The share of Harper's eigenvalues under each energy: the negative pivots of H - energy."""
    pivot = np.full((len(flux), len(energy)), np.inf)
    count = np.zeros(pivot.shape, dtype=np.int32)
    for site in range(sites):
        potential = 2 * np.cos(2 * np.pi * flux * site + 1)
        pivot = potential[:, None] - energy - 1 / pivot
        count += pivot < 0
    return count / sites


def hall_conductance(energy: Array, flux: Array, sites: int) -> Any:
    """In a gap, the share of states is `conductance * flux` plus a whole number."""
    share = states_below(energy, flux, sites)
    candidates = np.arange(-8, 9)
    rest = share[..., None] - candidates * flux[:, None, None]
    misfit = np.abs(rest - np.round(rest)) * sites + 0.2 * np.abs(candidates)
    return np.where(misfit.min(axis=-1) < 3.5, candidates[misfit.argmin(axis=-1)], 0)


def grid(size: int) -> tuple[Array, Array, int]:
    return np.linspace(-4, 4, size), np.linspace(0.999, 0.001, size * 3 // 4), 4000


def colours(conductance: Array) -> Any:
    warm, cold = matplotlib.colormaps["autumn"], matplotlib.colormaps["cool"]
    shade = (np.abs(conductance) - 1) / 4
    picture = np.where(conductance[..., None] > 0, warm(shade), cold(shade))
    picture[conductance == 0, :3] = 0
    return picture


if __name__ == "__main__":
    runner.main(hall_conductance, grid, colours, size=800)
