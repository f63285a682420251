"""The comparison of optimizers by independent runs on benchmark functions."""

import os
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._meta.components import generate_seeds
from .._utils.optional_imports import import_optional_dependency
from .._utils.validation import check_choice, check_flag, check_integer
from ..optimizers import OPTIMIZERS, Optimizer, minimize
from ._compare import resolve_seed
from ._execution.multi_study import (
    check_problems,
    get_problem_directory,
    name_errors,
    open_root_checkpoint,
)
from ._execution.scheduling import Study, report_failures, run_studies
from ._execution.timing import read_clock
from ._fit import Fit, format_error
from ._multi_comparison import MultiComparison
from ._persistence.checkpoint import Checkpoint
from ._persistence.signature import BUDGET_PATH, STUDY_PATH, compute_signature
from ._persistence.verification import restore_fits

#: What invalid bounds, or a function of one point that receives a batch, raise.
_INVALID_ARGUMENT_ERRORS = "ValueError", "TypeError", "IndexError"


def compare_optimizers(
    optimizers: Mapping[str, Any] | Iterable[Any],
    problems: Mapping[str, tuple[Callable[..., Any], Any]],
    n_runs: int = 30,
    max_evals: int | None = None,
    *,
    population_size: int | None = None,
    vectorized: bool = True,
    n_jobs: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    random_state: Any = None,
    verbose: int = 0,
) -> MultiComparison:
    """Run :func:`~sklearn_metaheur.optimizers.minimize` repeatedly, at equal budgets.

    Needs the ``study`` extra. An optimizer that fails is named in a warning and in
    `MultiComparison.failures`; the others' results are kept.

    Parameters
    ----------
    optimizers : list or dict
        Keys of `OPTIMIZERS`, `Optimizer` instances or classes, or callables
        ``optimizer(fun, bounds, rng)``. A dict gives their names; in a list they are named by
        their key, class or function.
    problems : dict of str to tuple
        ``(fun, bounds)`` as `minimize` takes them, by name.
    n_runs : int, default=30
        Independent runs of each optimizer on each problem.
    max_evals : int, default=None
        The evaluations per run. None means 2,000 per variable.
    population_size : int, default=None
        None means each algorithm's own default.
    vectorized : bool, default=True
        Whether each `fun` takes a batch of points, or one point per call.
    n_jobs : int, default=None
        joblib workers across all runs. Results depend neither on it nor on the back end.
    checkpoint : path, default=None
        A directory from which the same call resumes. Problems, optimizers and runs may be
        added or left out.
    random_state : int, RandomState or Generator, default=None
        Seeds the runs. None draws a seed, which the result and the checkpoint record.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    MultiComparison
        ``result[problem][optimizer]`` lists a :class:`Fit` per run, whose `loss` is the best
        value found and whose only seed repeats the run in `minimize`.

    Examples
    --------
    >>> from scipy.optimize import rosen
    >>> from sklearn_metaheur.evaluation import compare_optimizers
    >>> problems = {"rosenbrock": (rosen, [(-2, 2)] * 3)}
    >>> result = compare_optimizers(["de", "pso"], problems, 5, 300, vectorized=False)
    >>> result.names
    ['de', 'pso']
    """
    import_optional_dependency("pandas", "study")
    methods = _name_optimizers(optimizers)
    check_problems(problems, "problems", (2,), "(fun, bounds)")
    n_runs = check_integer(n_runs, "n_runs", 1)
    options = {"vectorized": check_flag(vectorized, "vectorized")} | {
        name: check_integer(value, name, 1)
        for name, value in {"max_evals": max_evals, "population_size": population_size}.items()
        if value is not None
    }
    seed = resolve_seed(random_state)
    if checkpoint is not None:
        is_seed_given = random_state is not None
        seed = open_root_checkpoint(checkpoint, "compare_optimizers", seed, is_seed_given)

    studies = {}
    for name, (fun, bounds) in problems.items():
        with name_errors("problems", name):
            if not callable(fun):
                raise ValueError(f"fun must be callable, got a {type(fun).__name__}.")
            problem = _Function(fun, bounds, options, (seed, zlib.crc32(name.encode())))
            studies[name] = Study(problem, methods, [None] * n_runs)
            if directory := get_problem_directory(checkpoint, name):
                _resume_runs(Checkpoint(directory), studies[name])
    restore_fits(list(studies.values()), n_jobs)
    # The first runs reveal invalid bounds or a wrong `vectorized`, before the others start.
    run_studies(list(studies.values()), n_jobs, verbose, stop=1)
    for name, study in studies.items():
        errors = [fits[0].error for fits in study.fits.values()]
        if all(error.startswith(_INVALID_ARGUMENT_ERRORS) for error in errors):
            raise ValueError(f"Every optimizer failed on problems[{name!r}]. {errors[0]}")
    run_studies(list(studies.values()), n_jobs, verbose)
    report_failures({f"On {name!r}, ": study for name, study in studies.items()}, "runs")
    runs = {name: study.list_fits() for name, study in studies.items()}
    return MultiComparison.from_runs(runs, seed=seed)


@dataclass(frozen=True, eq=False)
class _Function:
    """A benchmark function, with the keyword arguments of `minimize`."""

    fun: Callable[..., Any]
    bounds: Any
    options: dict[str, Any]
    entropy: tuple[int, ...]

    def count_errors(self, fit: Fit, argument: None) -> int:
        return 0

    def run(self, method: Any, name: str, index: int, argument: None) -> Fit:
        seeds = generate_seeds((*self.entropy, zlib.crc32(name.encode()), index), 1)
        start_time = read_clock()
        try:
            result = minimize(
                self.fun, self.bounds, optimizer=method, random_state=seeds[0], **self.options
            )
        except Exception as error:
            return Fit(seeds, format_error(error))
        fit_time = read_clock() - start_time
        if not np.isfinite(result.fun):
            return Fit(seeds, result.message)
        arrays = {key: np.array(result[key]) for key in ("x", "loss_curve", "evaluations")}
        return Fit(seeds, fit_time=fit_time, loss=float(result.fun), arrays=arrays)


def _name_optimizers(optimizers: Any) -> dict[str, Any]:
    if isinstance(optimizers, Mapping):
        items = list(optimizers.items())
    elif isinstance(optimizers, Iterable) and not isinstance(optimizers, str):
        items = [(_get_optimizer_name(optimizer), optimizer) for optimizer in optimizers]
    else:
        items = []
    if not items:
        raise ValueError(f"optimizers must be a non-empty list or dict, got {optimizers!r}.")
    names = [name for name, _ in items]
    if len(set(names)) < len(names) or not all(isinstance(name, str) for name in names):
        raise ValueError(f"optimizers needs distinct strings as names, got {names}. Pass a dict.")
    return {name: _check_optimizer(optimizer, name) for name, optimizer in items}


def _check_optimizer(optimizer: Any, name: str) -> Any:
    """Return what `minimize` accepts. A class is instantiated with its defaults."""
    if isinstance(optimizer, type):
        if issubclass(optimizer, Optimizer):
            return optimizer()
    elif callable(optimizer) or isinstance(optimizer, Optimizer):
        return optimizer
    description = f"optimizers[{name!r}], unless it is an Optimizer or a function,"
    return check_choice(optimizer, description, OPTIMIZERS)


def _get_optimizer_name(optimizer: Any) -> str:
    if isinstance(optimizer, str):
        return optimizer
    return getattr(optimizer, "__name__", type(optimizer).__name__)


def _resume_runs(checkpoint: Checkpoint, study: Study) -> None:
    """Find the stored runs of `study`. Raise ValueError if they are of another problem."""
    problem = study.problem
    checkpoint.directory.mkdir(exist_ok=True)
    study.checkpoint = checkpoint
    values = {STUDY_PATH: vars(problem), BUDGET_PATH: [problem.bounds, problem.options]}
    for name, optimizer in study.methods.items():
        study.find_stored_fits(name, compute_signature(optimizer, values))
