"""Type aliases."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
#: The training and the test indices of one fold.
Split = tuple[Array, Array]
