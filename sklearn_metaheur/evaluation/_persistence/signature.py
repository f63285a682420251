"""What identifies the fits of one estimator or optimizer in a checkpoint."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator

from ..._meta.components import iter_outermost_components
from .fingerprint import PACKAGE_NAME, Hasher, compute_fingerprint, hash_source
from .hash_components import FingerprintError

#: Increment this when a release changes what our estimators or optimizers compute for the same
#: constructor call, which includes a changed default. Releases 0.1.0 and 0.2.0 are 1 and 2.
TRAINING_VERSION = 3
#: The training version of a method that contains nothing of ours.
THIRD_PARTY_VERSION = 0

#: The paths under which a signature holds the hashes of its study. Release 0.2.0 lacks the second.
STUDY_PATH = "data, function or budget"
BUDGET_PATH = "bounds or budget"

#: The `_hash_step` of each first step that a preset had in an earlier release, and of today's.
#: The preset's second step may differ in these parameters.
_REPLACED_STEPS = {
    ("3fc123949bf08267b9404ec3b0c9fb4b", "22194783a1c49357be41c2463af53d0d"): ["standardize"]
}
_FIRST_STEP = "steps[0][1]."

#: Parameters that change no result: of any estimator, and of those from the given packages.
_OPERATIONAL_PARAMETERS = {"n_jobs", "verbose"}
_PACKAGE_OPERATIONAL_PARAMETERS = {
    "sklearn": {"memory", "pre_dispatch", "cache_size"},
    "imblearn": {"memory"},
    PACKAGE_NAME: {"cache"},
}


@dataclass(frozen=True)
class Signature:
    """The hashes of one method in one study.

    `settings` has one hash per parameter, so that a parameter added in a later release does
    not invalidate it; `defaults` lists those that were left at their default.
    """

    settings: dict[str, str]
    defaults: list[str]
    training_version: int
    #: The `hash_source` of the user's functions and methods; None in files of 0.2.0.
    source: str | None = None
    #: The settings that hold a function of the user's. A docstring or a counter changes their
    #: hash, so only a refit shows whether they matter. This and the next field are not stored.
    function_paths: frozenset[str] = frozenset()
    has_user_code: bool = False

    def find_changed_settings(self, stored: "Signature") -> list[str]:
        """Return the paths of the parameters that the user had set differently in `stored`."""
        defaults = set(self.defaults)
        stored_defaults = set(stored.defaults)
        ignored = (
            (defaults & stored_defaults)
            | ((defaults | {BUDGET_PATH}) - stored.settings.keys())
            | (stored_defaults - self.settings.keys())
        )
        paths = self.settings | stored.settings
        for step in (
            p.removesuffix("__class__") for p in paths if p.endswith(_FIRST_STEP + "__class__")
        ):
            if names := _REPLACED_STEPS.get((stored._hash_step(step), self._hash_step(step))):
                ignored |= {path for path in paths if path.startswith(step)}
                ignored |= {f"{step.removesuffix(_FIRST_STEP)}steps[1][1].{name}" for name in names}
        return [
            path
            for path in paths
            if path not in ignored and self.settings.get(path) != stored.settings.get(path)
        ]

    def _hash_step(self, prefix: str) -> str:
        """Hash the settings below `prefix` that are no defaults."""
        paths = sorted(p for p in self.settings.keys() - self.defaults if p.startswith(prefix))
        return compute_fingerprint([(p.removeprefix(prefix), self.settings[p]) for p in paths])


class _Setting(NamedTuple):
    path: str
    value: Any
    is_default: bool


def compute_signature(method: Any, study_values: Mapping[str, Any]) -> Signature:
    """Return the signature of an estimator or optimizer, in a study with these values by path."""
    settings = [_Setting(path, value, False) for path, value in study_values.items()]
    settings += _iter_settings(_Setting("", method, False))
    hashers = {setting.path: Hasher() for setting in settings}
    hashes = {}
    for path, value, _ in settings:
        try:
            hashes[path] = hashers[path].compute(value)
        except FingerprintError:  # such as a generator, which also only a refit can check
            hashes[path] = ""
            hashers[path].has_user_function = True
    uses_package = any(hasher.uses_package for hasher in hashers.values())
    functions = [function for hasher in hashers.values() for function in hasher.user_functions]
    function_paths = frozenset(path for path in hashes if hashers[path].has_user_function)
    return Signature(
        settings=hashes,
        defaults=[setting.path for setting in settings if setting.is_default],
        # The budget of an optimizer's run is enforced by our loop.
        training_version=(
            TRAINING_VERSION if uses_package or BUDGET_PATH in hashes else THIRD_PARTY_VERSION
        ),
        source=hash_source(functions),
        function_paths=function_paths,
        has_user_code=bool(functions or function_paths),
    )


def is_default_value(estimator: Any, name: str, value: Any) -> bool:
    """Return True if `value` is the parameter's default, or its value in earlier releases."""
    defaults = [getattr(estimator, "_legacy_parameters", {}).get(name, inspect.Parameter.empty)]
    if parameter := inspect.signature(type(estimator).__init__).parameters.get(name):
        defaults.append(parameter.default)
    return _is_plain(value) and repr(value) in map(repr, defaults)


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | None)


def _iter_settings(setting: _Setting) -> Iterator[_Setting]:
    """Flatten nested estimators into their classes and the parameters that `clone` keeps."""
    path, value, _ = setting
    if _is_cloned_by_parameters(value):
        prefix = f"{path}." if path else ""
        yield _Setting(f"{prefix}__class__", type(value), False)
        if output_config := getattr(value, "_sklearn_output_config", None):
            yield _Setting(f"{prefix}set_output", output_config, False)
        package_name = type(value).__module__.partition(".")[0]
        ignored = _OPERATIONAL_PARAMETERS | _PACKAGE_OPERATIONAL_PARAMETERS.get(package_name, set())
        for name, parameter in value.get_params(deep=False).items():
            if name not in ignored:
                is_default = is_default_value(value, name, parameter)
                yield from _iter_settings(_Setting(prefix + name, parameter, is_default))
    elif type(value) in (list, tuple, dict) and list(iter_outermost_components(value)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _iter_settings(_Setting(f"{path}[{key!r}]", item, False))
    else:
        yield setting


def _is_cloned_by_parameters(value: Any) -> bool:
    """Return False for a FrozenEstimator, and for others whose clones keep fitted state."""
    clone_method = getattr(type(value), "__sklearn_clone__", BaseEstimator.__sklearn_clone__)
    return hasattr(type(value), "get_params") and clone_method is BaseEstimator.__sklearn_clone__
