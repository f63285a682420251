"""Time-varying particle swarm optimization (Ratnaweera, Halgamuge & Watson 2004)."""

from .._engine.search import Search
from .._utils.validation import check_number
from ._pso import PSO, Coefficients


class DPSO(PSO):
    """Time-varying PSO: the coefficients change linearly from initial to final values.

    The default population is 30.

    Parameters
    ----------
    inertia, final_inertia : float, default=0.9 and 0.4
        w at the start and at the end.
    cognitive, final_cognitive : float, default=2.5 and 0.5
        c₁ at the start and at the end.
    social, final_social : float, default=0.5 and 2.5
        c₂ at the start and at the end.
    max_velocity : float, default=0.2
        The largest step in a coordinate, as a fraction of the box's width.

    Notes
    -----
    The multiple-sclerosis paper compares with a "dynamic PSO" but gives no formula. This
    is a substitute, and may not be the algorithm that its authors ran.

    References
    ----------
    Ratnaweera, Halgamuge and Watson (2004), IEEE Transactions on Evolutionary
    Computation 8, 240.
    """

    def __init__(
        self,
        *,
        inertia: float = 0.9,
        final_inertia: float = 0.4,
        cognitive: float = 2.5,
        final_cognitive: float = 0.5,
        social: float = 0.5,
        final_social: float = 2.5,
        max_velocity: float = 0.2,
    ) -> None:
        super().__init__(
            inertia=inertia, cognitive=cognitive, social=social, max_velocity=max_velocity
        )
        self.final_inertia = final_inertia
        self.final_cognitive = final_cognitive
        self.final_social = final_social

    def start(self, search: Search) -> None:
        super().start(search)
        names = [f"final_{name}" for name in Coefficients._fields]
        self._final_coefficients = Coefficients(
            *(check_number(getattr(self, name), name, 0) for name in names)
        )

    def coefficients(self, search: Search) -> Coefficients:
        initial = self._coefficients
        final = self._final_coefficients
        tau = search.generation / search.horizon
        return Coefficients(
            initial.inertia + tau * (final.inertia - initial.inertia),
            initial.cognitive + tau * (final.cognitive - initial.cognitive),
            initial.social + tau * (final.social - initial.social),
        )
