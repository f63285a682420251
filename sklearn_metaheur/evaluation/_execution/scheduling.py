"""Run the fits of several studies as one pool of jobs, on joblib or on a Dask cluster."""

import pickle
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import joblib
import sklearn
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from .._fit import Fit, format_error
from .._persistence.checkpoint import Checkpoint, FitSeries
from .._persistence.signature import Signature


class Problem(Protocol):
    """A data set or a function: what all the jobs of a study share."""

    def run(self, method: Any, name: str, index: int, argument: Any) -> Fit:
        """Apply `method` once. A failure is recorded in the result, not raised."""

    def count_errors(self, fit: Fit, argument: Any) -> int:
        """Return the number of wrong predictions in a successful fit."""


@dataclass
class Study:
    """Every method, applied to one problem once per entry of `arguments`."""

    problem: Any
    methods: Mapping[str, Any]
    arguments: Sequence[Any]
    checkpoint: Checkpoint | None = None
    #: The finished fits, by method name and index into `arguments`.
    fits: dict[str, dict[int, Fit]] = field(default_factory=dict)
    #: With a checkpoint, each method's signature, and the stored fits that match it.
    signatures: dict[str, Signature] = field(default_factory=dict)
    stored_series: dict[str, list[FitSeries]] = field(default_factory=dict)

    def find_stored_fits(self, name: str, signature: Signature) -> None:
        """Look up the fits that `restore_fits` will check. Raise ValueError for other settings."""
        assert self.checkpoint is not None
        self.signatures[name] = signature
        self.stored_series[name] = self.checkpoint.find_series(name, signature, len(self.arguments))

    def add_fit(self, name: str, index: int, fit: Fit) -> None:
        """Add a finished fit, also to the checkpoint."""
        self.fits[name][index] = fit
        if self.checkpoint:
            self.checkpoint.add_fit(name, index, fit)

    def list_fits(self) -> dict[str, list[Fit]]:
        """Return each method's finished fits in order."""
        return {
            name: [fit for _, fit in sorted(self.fits.get(name, {}).items())]
            for name in self.methods
        }


class JobKey(NamedTuple):
    """One fit among those of several studies."""

    study_index: int
    name: str
    fit_index: int


class _Job:
    """The arguments of one fit. This is no tuple, because Dask would traverse its content."""

    def __init__(self, key: JobKey, study: Study) -> None:
        self.key = key
        self.method = study.methods[key.name]
        self.argument = study.arguments[key.fit_index]


def run_studies(
    studies: Sequence[Study], n_jobs: int | None, verbose: int, stop: int | None = None
) -> None:
    """Add the missing fits with an index below `stop` to each study and to its checkpoint."""
    keys = [
        JobKey(study_index, name, index)
        for study_index, study in enumerate(studies)
        for index in range(len(study.arguments))[:stop]
        for name in study.methods
        if index not in study.fits.setdefault(name, {})
    ]
    with closing(run_jobs(studies, keys, n_jobs)) as results:
        for key, fit in tqdm(results, "Fits", len(keys)) if verbose else results:
            studies[key.study_index].add_fit(key.name, key.fit_index, fit)


def run_jobs(
    studies: Sequence[Study], keys: list[JobKey], n_jobs: int | None
) -> Generator[tuple[JobKey, Fit]]:
    """Yield each fit as it finishes."""
    jobs = [_Job(key, studies[key.study_index]) for key in keys]
    problems = [study.problem for study in studies]
    backend, _ = joblib.parallel.get_active_backend()
    if type(backend).__name__ == "DaskDistributedBackend":
        yield from _run_on_dask(backend, problems, jobs)
    else:
        yield from _run_on_joblib(backend, problems, jobs, n_jobs)


def report_failures(studies: Mapping[str, Study], unit: str) -> None:
    """Warn once per failed method and study, or raise ValueError if no fit succeeded.

    The keys of `studies` prefix the messages, and `unit` names what is counted.
    """
    messages = []
    has_success = False
    for prefix, study in studies.items():
        for name, fits in study.list_fits().items():
            errors = [fit.error for fit in fits if fit.error]
            has_success |= len(errors) < len(fits)
            if errors:
                counts = f"{len(errors)} of {len(fits)} {unit}"
                messages.append(f"{prefix}{name!r} failed on {counts}. {errors[0]}")
    if not has_success:
        raise ValueError("Every fit failed. " + " ".join(messages))
    for message in messages:
        warnings.warn(message, FitFailedWarning, stacklevel=3)


def _run_job(problem: Problem, job: _Job) -> tuple[JobKey, Fit]:
    return job.key, problem.run(job.method, job.key.name, job.key.fit_index, job.argument)


def _run_on_joblib(
    backend: Any, problems: list[Problem], jobs: list[_Job], n_jobs: int | None
) -> Iterator[tuple[JobKey, Fit]]:
    """Yield each result once, even if a job kills its worker or cannot be pickled."""
    pending = {job.key: job for job in jobs}
    options: dict[str, Any] = {"return_as": "generator_unordered"}
    if isinstance(backend, joblib.parallel.MultiprocessingBackend):
        # Its pool returns no result before the last one, and waits forever for a dead worker.
        options["backend"] = "loky"
    elif not backend.supports_return_generator:
        options["return_as"] = "list"
    # A dead worker aborts the pool and does not identify its job. The jobs that may have been
    # running are then repeated one at a time.
    isolated_count = 0
    while pending:
        batch = list(pending.values())[: 1 if isolated_count else None]
        calls = (delayed(_run_job)(problems[job.key.study_index], job) for job in batch)
        try:
            for key, fit in Parallel(n_jobs, **options)(calls):
                del pending[key]
                yield key, fit
        except BrokenExecutor as error:
            if not isolated_count:
                isolated_count = 2 * joblib.effective_n_jobs(n_jobs)
                continue
            yield pending.pop(batch[0].key).key, Fit([], format_error(error))
        except pickle.PicklingError as error:
            if n_jobs == 1:
                raise
            warnings.warn(
                f"The remaining fits run in this process, ignoring n_jobs={n_jobs}: {error}",
                stacklevel=2,
            )
            n_jobs = 1
        isolated_count = max(0, isolated_count - 1)


def _run_on_dask(
    backend: Any, problems: list[Problem], jobs: list[_Job]
) -> Iterator[tuple[JobKey, Fit]]:
    """Submit the jobs directly. joblib would scatter the data, which is lost with its worker."""
    import distributed  # the back end has imported it already

    options = {**backend.submit_kwargs, "pure": False}
    # The scheduler keeps the input of a task, so it can recompute these results.
    shared = {
        index: backend.client.submit(_Shared(problems[index]), **options)
        for index in {job.key.study_index for job in jobs}
    }
    config = sklearn.get_config()
    keys = {
        backend.client.submit(_run_dask_job, shared[job.key.study_index], job, config, **options): (
            job.key
        )
        for job in jobs
    }
    try:
        for future in distributed.as_completed(list(keys), loop=backend.client.loop):
            key = keys.pop(future)
            try:
                _, fit = future.result()
            except distributed.KilledWorker as error:  # the job killed every worker that ran it
                fit = Fit([], format_error(error))
            yield key, fit
    finally:
        backend.client.cancel([*keys, *shared.values()])


class _Shared:
    """A task that returns `value`, and that Dask does not traverse."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __call__(self) -> Any:
        return self._value


def _run_dask_job(problem: Problem, job: _Job, config: dict[str, Any]) -> tuple[JobKey, Fit]:
    # The study's jobs already occupy every thread of the cluster.
    with sklearn.config_context(**config), joblib.parallel_config("sequential", nesting_level=1):
        return _run_job(problem, job)
