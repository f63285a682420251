"""The result of a loader when nothing identifies the subjects."""

from typing import Any, NoReturn

from sklearn.utils import Bunch


class UnknownGroups:
    """The stored value of `groups`, which raises if it is used as an array."""

    def __init__(self, message: str) -> None:
        self.message = message

    def __repr__(self) -> str:
        return "<unknown: pass subjects>"

    def raise_error(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raise the error that explains why there are no groups."""
        raise ValueError(self.message)

    __array__ = __iter__ = __len__ = __getitem__ = raise_error


class BunchWithoutGroups(Bunch):
    """A Bunch that raises when `groups` is read, until the caller assigns it."""

    def __getitem__(self, key: str) -> Any:
        value = super().__getitem__(key)
        if isinstance(value, UnknownGroups):
            value.raise_error()
        return value

    def get(self, key: str, default: Any = None) -> Any:
        """Return the value of `key`, or `default` if there is no such key."""
        return self[key] if key in self else default
