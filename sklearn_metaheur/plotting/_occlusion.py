"""Occlusion sensitivity maps."""

import math
from dataclasses import dataclass
from itertools import batched
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates
from sklearn.base import is_regressor

from .._utils.types import Array
from .._utils.validation import check_integer, check_number
from ._base import Display, format_label

_PIXELS_PER_BATCH = 2**23
_DEFAULT_STEP_COUNT = 8


class _Window(NamedTuple):
    rows: slice
    columns: slice


@dataclass(eq=False)
class OcclusionDisplay(Display):
    """Where in an image a fitted model's prediction comes from.

    A window slides over the image in steps of half its size, and its pixels are replaced with
    a constant. The map shows how much the model's output decreases, averaged over the four
    windows that cover each pixel. Positive regions are evidence for the class.

    Parameters
    ----------
    image : ndarray of shape (height, width)
        The image.
    importances : ndarray of shape (height, width)
        The decrease of the output, interpolated between the steps.
    output_name : str
        Names the model's output.
    output : float
        The output for the unmodified image.

    References
    ----------
    Zeiler and Fergus (2014), "Visualizing and understanding convolutional networks", ECCV.
    """

    image: Array
    importances: Array
    output_name: str
    output: float

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        image: ArrayLike,
        *,
        pos_label: Any = None,
        window_size: int | None = None,
        fill_value: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Predict occluded copies of one image in batches, and plot the map.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier or regressor that takes images, or flattened images. Its output
            is `predict_proba`, else `decision_function`, or a regressor's `predict`.
        image : array-like of shape (height, width)
            The image, preprocessed like the training images.
        pos_label : label, default=None
            The class to explain. None means the predicted class.
        window_size : int, default=None
            The window's side in pixels, rounded up to an even number. None means a quarter
            of each side, which takes 81 predictions. Halving it takes about four times as many.
        fill_value : float, default=None
            The value of occluded pixels. None means the image's mean.
        ax : Axes, default=None
            The axes to replace with the two panels.
        """
        pixels = _check_image(image)
        if window_size is None:
            steps = [math.ceil(side / _DEFAULT_STEP_COUNT) for side in pixels.shape]
        else:
            steps = [math.ceil(check_integer(window_size, "window_size", 2) / 2)] * 2
        fill = pixels.mean(dtype=float) if fill_value is None else fill_value
        fill = check_number(fill, "fill_value")
        if fill_value is None and pixels.dtype.kind != "f":
            fill = round(fill)  # the copies keep the dtype that the estimator was fitted on
        elif pixels.dtype.kind != "f":
            pixels = pixels.astype(float)

        output = _ModelOutput(estimator, pixels, pos_label)
        row_slices, column_slices = map(_compute_slices, pixels.shape, steps)
        windows = [_Window(rows, columns) for rows in row_slices for columns in column_slices]
        outputs = _predict_occluded(output, pixels, windows, fill)
        decreases = (output.original - outputs).reshape(len(row_slices), len(column_slices))
        importances = _interpolate_importances(decreases, pixels.shape, steps)
        return cls(pixels, importances, output.name, output.original).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        return 9, 4.4

    def _draw(self, ax: Any) -> None:
        panels = self._split_axes(1, 2)[0]
        for panel in panels:
            panel.imshow(self.image, cmap="gray")
            panel.set(xticks=[], yticks=[])
        limit = abs(self.importances).max() or 1.0
        overlay = panels[1].imshow(
            self.importances, cmap="RdBu_r", vmin=-limit, vmax=limit, alpha=0.65
        )
        if (
            min(self.image.shape) > 1
            and self.importances.min() < limit / 2 < self.importances.max()
        ):
            panels[1].contour(self.importances, [limit / 2], colors="black", linewidths=1)
        title = f"{self.output_name}: {self.output:.3f}"
        panels[0].set_title(format_label(title, 40), fontsize="medium")
        panels[1].set_title("Outline: over half of the largest effect", fontsize="medium")
        self.figure_.colorbar(overlay, ax=panels, label="Decrease when the region is occluded")


class _ModelOutput:
    """One scalar output of an estimator, and its `original` value for an image."""

    def __init__(self, estimator: Any, image: Array, pos_label: Any) -> None:
        self._estimator = estimator
        self._is_flattened = getattr(estimator, "n_features_in_", None) == image.size
        self._class_index: int | None = None
        if is_regressor(estimator):
            self._method = "predict"
            self.name = "Prediction"
        else:
            predicted = estimator.predict(self._reshape_images(image[None]))[0]
            label = predicted if pos_label is None else pos_label
            labels = np.asarray(estimator.classes_).tolist()
            if label not in labels:
                raise ValueError(f"pos_label must be one of {labels}; got {label!r}.")
            self._class_index = labels.index(label)
            has_probabilities = hasattr(estimator, "predict_proba")
            self._method = "predict_proba" if has_probabilities else "decision_function"
            self.name = (
                f"{'Probability' if has_probabilities else 'Decision value'} of class {label}"
            )
        self.original = float(self.predict(image[None])[0])

    def predict(self, images: Array) -> Array:
        """Return the output for each of `images`."""
        values = np.asarray(getattr(self._estimator, self._method)(self._reshape_images(images)))
        if self._class_index is None:
            return values.reshape(len(images))
        if values.ndim == 1:  # a binary decision function, positive for the second class
            return values if self._class_index else -values
        return values[:, self._class_index]

    def _reshape_images(self, images: Array) -> Array:
        return images.reshape(len(images), -1) if self._is_flattened else images


def _check_image(image: ArrayLike) -> Array:
    pixels = np.asarray(image)
    if pixels.ndim != 2 or not pixels.size or pixels.dtype.kind not in "biuf":
        raise ValueError(
            "image must be a real array of shape (height, width); "
            f"got shape {pixels.shape} and dtype {pixels.dtype}."
        )
    if not np.isfinite(pixels).all():
        raise ValueError("image contains NaN or infinity; expected finite pixel values.")
    return pixels


def _compute_slices(length: int, step: int) -> list[slice]:
    """Return windows of two steps. They overhang both borders, so two cover every index."""
    return [slice(max(start, 0), start + 2 * step) for start in range(-step, length, step)]


def _predict_occluded(
    output: _ModelOutput, image: Array, windows: list[_Window], fill_value: float
) -> Array:
    batch_size = max(_PIXELS_PER_BATCH // image.size, 1)
    outputs = []
    for batch in batched(windows, batch_size):
        images = np.repeat(image[None], len(batch), axis=0)
        for occluded, window in zip(images, batch, strict=True):
            occluded[window] = fill_value
        outputs.append(output.predict(images))
    return np.concatenate(outputs)


def _interpolate_importances(decreases: Array, shape: tuple[int, ...], steps: list[int]) -> Array:
    """Average the four windows over each cell of one step, and interpolate between the cells."""
    cell_means = sliding_window_view(decreases, (2, 2)).mean(axis=(2, 3))
    coordinates = (np.indices(shape) + 0.5) / np.reshape(steps, (2, 1, 1)) - 0.5
    return map_coordinates(cell_means, coordinates, order=1, mode="nearest")
