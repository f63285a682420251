"""Particle swarm optimization (Kennedy & Eberhart 1995)."""

from typing import NamedTuple

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_number
from ._base import PopulationOptimizer


class Coefficients(NamedTuple):
    """w, c₁ and c₂ of the velocity update."""

    inertia: float
    cognitive: float
    social: float


class PSO(PopulationOptimizer):
    """Particle swarm optimization with inertia and a global best.

    The default population is 30.

    Parameters
    ----------
    inertia : float, default=0.7298
        w, the fraction of its velocity that a particle keeps.
    cognitive, social : float, default=1.49618
        c₁ and c₂, the acceleration towards the personal best and the global best.
    max_velocity : float, default=0.2
        The largest step in a coordinate, as a fraction of the box's width.

    Notes
    -----
    The defaults are Clerc and Kennedy's constriction coefficients. Initial velocities are
    zero, and so is the velocity of a coordinate that was clipped to a bound. The random factors
    of c₁ and c₂ have 16 bits.

    References
    ----------
    Kennedy and Eberhart (1995); Shi and Eberhart (1998); Clerc and Kennedy (2002).
    """

    def __init__(
        self,
        *,
        inertia: float = 0.7298,
        cognitive: float = 1.49618,
        social: float = 1.49618,
        max_velocity: float = 0.2,
    ) -> None:
        self.inertia = inertia
        self.cognitive = cognitive
        self.social = social
        self.max_velocity = max_velocity

    def start(self, search: Search) -> None:
        self._coefficients = Coefficients(
            *(check_number(getattr(self, name), name, 0) for name in Coefficients._fields)
        )
        fraction = check_number(self.max_velocity, "max_velocity", 0, strict=True)
        self._max_velocity = fraction * (search.upper - search.lower)

    def coefficients(self, search: Search) -> Coefficients:
        """Return w, c₁ and c₂ for the next update."""
        return self._coefficients

    def propose(self, search: Search) -> Proposal:
        # `population` and `losses` hold the personal bests.
        if search.generation == 1:
            self._positions = self.population.copy()
            self._velocities = np.zeros(self.population.shape, self.population.dtype)
        inertia, cognitive, social = self.coefficients(search)
        _update_particles(
            self._positions,
            self._velocities,
            self.population,
            search.best,
            search.lower,
            search.upper,
            self._max_velocity,
            search.coarse(2, *self._positions.shape),
            inertia,
            cognitive,
            social,
        )
        return self._positions, self.losses


@kernel
def _update_particles(
    positions: Array,
    velocities: Array,
    personal_bests: Array,
    global_best: Array,
    lower: Array,
    upper: Array,
    max_velocity: Array,
    u: Array,
    inertia: float,
    cognitive: float,
    social: float,
) -> None:
    """v ← wv + c₁u₁(personal best - x) + c₂u₂(global best - x), then x ← x + v."""
    w = positions.dtype.type(inertia)
    c1 = positions.dtype.type(cognitive * 2.0**-16)  # `u` is uint16
    c2 = positions.dtype.type(social * 2.0**-16)
    for i in range(len(positions)):
        for j in range(len(global_best)):
            x = positions[i, j]
            low = lower[j]
            high = upper[j]
            limit = max_velocity[j]
            v = w * velocities[i, j] + c1 * np.float32(u[0, i, j]) * (personal_bests[i, j] - x)
            v += c2 * np.float32(u[1, i, j]) * (global_best[j] - x)
            v = v if v < limit else limit
            v = v if v > -limit else -limit
            unclipped = x + v
            clipped = unclipped if unclipped > low else low
            clipped = clipped if clipped < high else high
            positions[i, j] = clipped
            velocities[i, j] = v if clipped == unclipped else np.float32(0)
