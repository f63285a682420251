"""Self-adaptive three-segment-encoded Jaya (Wang et al. 2018)."""

import math
from typing import Any, ClassVar

import numpy as np

from .._engine.optimizer import Proposal
from .._engine.search import Search
from .._utils.jit import kernel
from .._utils.types import Array
from .._utils.validation import check_integer, check_number
from ._jaya import Jaya
from ._operators import clip_value

#: The noise increases while a larger fraction of the children is no worse than its parents.
_TARGET_SUCCESS_RATE = 0.3
#: The change in the logarithm of the noise per successful child above the target.
_ADAPTATION_RATE = 0.1
#: Below this fraction of the box's width, noise no longer changes a float64 variable.
_MIN_NOISE = 1e-16


class STJaya(Jaya):
    """Jaya that adapts its population size and also searches a network's hidden widths.

    `population_size` is the upper limit of the population. For n variables the population
    starts at min(10n, limit) and never falls below min(n, max(4, limit / 10)).

    Parameters
    ----------
    absolute : bool, default=False
        Use the printed rule; see :class:`Jaya`.
    shared_draws : bool, default=False
        Let all candidates share a generation's random numbers, as printed.
    noise_scale : float, default=0.025
        The initial and largest standard deviation of the Gaussian noise on each child, as a
        fraction of the box's width. It adapts so that 30% of the children are no worse than
        their parents. 0 adds none.
    width_noise : float, default=0.3
        The standard deviation, in hidden units, of the Gaussian noise on a child's width genes.
    width_penalty : float, default=0.2
        Selection discounts a candidate's improvement on the best initial loss by this fraction
        at the largest widths, and in proportion for fewer units. It removes units that contribute
        little, and is not part of the reported loss.
    initial_weight_fraction : float, default=0.3
        A network's initial weights are drawn from this central fraction of the box.
    initial_width_fraction : float, default=0.25
        A network's initial widths are drawn from this top fraction of their range.
    default_population_limit : int, default=30
        The upper limit of the population when `population_size` is None.

    Notes
    -----
    The defaults depart from the paper as follows.
    :func:`~sklearn_metaheur.presets.ms_pipeline` uses the printed form.

    - ``absolute=True`` and ``shared_draws=True`` are the printed rule; see :class:`Jaya`.
    - ``noise_scale=0`` and ``width_noise=0`` are the printed form. Equation 12 discards the
      worst members and adds exact copies of the best, so without noise the population converges
      to one point, where Jaya's step is zero.
    - ``initial_weight_fraction=1`` and ``initial_width_fraction=1`` sample the whole box. Among
      random networks the narrowest has the lowest loss, so the width then converges to its
      minimum before any weights are fitted. Neither applies to :func:`minimize`.
    - ``width_penalty=0`` selects by the loss alone. Redundant units barely change the loss,
      so a network that starts wide then keeps more of them.
    - The paper does not limit the population, which starts at 11,420 candidates for 36 inputs
      and 30 units. A `population_size` of 10n or more gives its initial and its minimum size.

    Draws are independent per coordinate, so the three segments of equations 15 to 17 are
    the Jaya rule on their concatenation. The paper does not specify the width's encoding. Here
    each hidden layer has one real gene, rounded to the number of active units; the genes
    of inactive units evolve too. No layer has fewer units than the network has outputs.

    References
    ----------
    Wang et al. (2018), "Multiple sclerosis identification based on fractional Fourier
    entropy and a modified Jaya algorithm".
    """

    searches_structure = True
    _legacy_parameters: ClassVar[dict[str, Any]] = {
        "noise_scale": 0.0,
        "width_noise": 0.0,
        "width_penalty": 0.0,
        "initial_weight_fraction": 1.0,
        "initial_width_fraction": 1.0,
        "default_population_limit": 100,
    }

    def __init__(
        self,
        *,
        absolute: bool = False,
        shared_draws: bool = False,
        noise_scale: float = 0.025,
        width_noise: float = 0.3,
        width_penalty: float = 0.2,
        initial_weight_fraction: float = 0.3,
        initial_width_fraction: float = 0.25,
        default_population_limit: int = 30,
    ) -> None:
        super().__init__(absolute=absolute, shared_draws=shared_draws)
        self.noise_scale = noise_scale
        self.width_noise = width_noise
        self.width_penalty = width_penalty
        self.initial_weight_fraction = initial_weight_fraction
        self.initial_width_fraction = initial_width_fraction
        self.default_population_limit = default_population_limit

    def default_population_size(self, n_variables: int) -> int:
        return check_integer(
            self.default_population_limit, "default_population_limit", self.min_population_size
        )

    def start(self, search: Search) -> None:
        super().start(search)
        self._noise = check_number(self.noise_scale, "noise_scale", 0, 1)
        width_noise = check_number(self.width_noise, "width_noise", 0)
        self._width_noise = width_noise if search.space.structural_count else 0.0
        check_number(self.initial_weight_fraction, "initial_weight_fraction", 0, 1)
        check_number(self.initial_width_fraction, "initial_width_fraction", 0, 1)
        self._weight_count = search.n_variables - search.space.structural_count
        penalty = check_number(self.width_penalty, "width_penalty", 0, 0.5)
        max_unit_count = float(np.floor(search.upper[self._weight_count :]).sum())
        self._unit_penalty = penalty / max_unit_count if max_unit_count else 0.0
        self._min_size = max(
            min(search.n_variables, max(4, search.population_size // 10)), self.min_population_size
        )

    def first_size(self, search: Search) -> int:
        return min(10 * search.n_variables, search.population_size)  # eq. 11

    def ask(self, search: Search) -> Proposal:
        if search.generation or not search.space.structural_count:
            return super().ask(search)
        population = search.first_population(self.first_size(search), 1)
        # Contract the weights towards the box's center and the widths towards their maximum.
        is_weight = np.arange(search.n_variables) < self._weight_count
        anchor = np.where(is_weight, (search.lower + search.upper) / 2, search.upper)
        fraction = np.where(is_weight, self.initial_weight_fraction, self.initial_width_fraction)
        sampled = population if search.space.start is None else population[1:]
        sampled += (1 - fraction) * (anchor - sampled)
        return population

    def tell(self, search: Search, candidates: Array, losses: Array) -> None:
        if search.generation == 1:
            self._initial_loss = float(losses.min())
            if self._initial_loss == math.inf:
                self._unit_penalty = 0.0
        elif self._unit_penalty:
            losses = _penalize_widths(
                losses, candidates, self._weight_count, self._initial_loss, self._unit_penalty
            )
        super().tell(search, candidates, losses)

    def propose(self, search: Search) -> tuple[Array, Array]:
        if search.generation > 1:
            self._resize_population(search)
        # A penalized loss is no lower than the loss, so it is a valid cutoff.
        return super().propose(search)  # eq. 15 to 17

    def _mutate_children(self, search: Search, children: Array) -> None:
        if self._noise or self._width_noise:
            _add_noise(
                children,
                search.normal(*children.shape),
                self._noise,
                self._width_noise,
                self._weight_count,
                search.lower,
                search.upper,
            )

    def select(self, search: Search, children: Array, losses: Array) -> None:
        if self._noise:
            factor = _compute_noise_factor(
                self.population, self.losses, children, losses, self._weight_count
            )
            self._noise = min(max(self._noise * factor, _MIN_NOISE), float(self.noise_scale))
        super().select(search, children, losses)

    def _resize_population(self, search: Search) -> None:
        size = len(self.losses)
        new_size = math.floor(size * (0.5 + float(search.uniform(1)[0])) + 0.5)  # eq. 12
        new_size = min(search.population_size, max(new_size, self._min_size))
        if new_size < size:
            self.keep_best(new_size)
        elif new_size > size:
            members = np.arange(new_size)
            members[size:] = self.losses.argmin()
            self.keep(members)


@kernel
def _add_noise(
    children: Array,
    z: Array,
    noise: float,
    width_noise: float,
    weight_count: int,
    lower: Array,
    upper: Array,
) -> None:
    for i in range(len(children)):
        for j in range(weight_count):
            child = children[i, j] + np.float32(noise) * (upper[j] - lower[j]) * z[i, j]
            children[i, j] = clip_value(child, lower[j], upper[j])
        for j in range(weight_count, len(lower)):
            child = children[i, j] + np.float32(width_noise) * z[i, j]
            children[i, j] = clip_value(child, lower[j], upper[j])


@kernel
def _count_units(candidate: Array, weight_count: int) -> float:
    unit_count = 0.0
    for j in range(weight_count, len(candidate)):
        unit_count += np.floor(candidate[j] + 0.5)
    return unit_count


@kernel
def _penalize_widths(
    losses: Array, candidates: Array, weight_count: int, initial_loss: float, unit_penalty: float
) -> Array:
    """Return loss + unit_penalty · unit count · max(0, initial_loss - loss)."""
    penalized_losses = losses.copy()
    for i in range(len(losses)):
        if losses[i] < initial_loss:
            unit_count = _count_units(candidates[i], weight_count)
            penalized_losses[i] += unit_penalty * unit_count * (initial_loss - losses[i])
    return penalized_losses


@kernel
def _compute_noise_factor(
    parents: Array, losses: Array, children: Array, child_losses: Array, weight_count: int
) -> float:
    """Return the factor on the noise, from the children that kept their parent's unit count."""
    trial_count = 0
    success_count = 0
    for i in range(len(children)):
        if _count_units(children[i], weight_count) == _count_units(parents[i], weight_count):
            trial_count += 1
            success_count += child_losses[i] <= losses[i]  # ties keep the noise on a plateau
    excess_count = success_count - _TARGET_SUCCESS_RATE * trial_count
    return np.exp(min(max(_ADAPTATION_RATE * excess_count, -1.0), 1.0))
