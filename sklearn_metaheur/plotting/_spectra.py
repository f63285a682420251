"""Plots of fractional Fourier transforms and their entropies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from .._backends.entropy import PAPER_ORDERS
from .._utils.images import rescale_intensity
from .._utils.types import Array
from ..features import FRFEMapTransformer, frft, frft2
from ._base import Display, compute_grid_shape, format_label

_MAX_ANNOTATED_ORDER_COUNT = 8


@dataclass(eq=False)
class SpectraDisplay(Display):
    """An image's spectra on a grid of orders, each as ln(1 + 255·magnitude) on its own scale.

    The order on axis 0 increases downwards, and that on axis 1 to the right.

    Parameters
    ----------
    magnitudes : ndarray of shape (n_orders, n_orders, height, width)
        The spectra.
    orders : sequence of float
        Their orders.
    """

    magnitudes: Any
    orders: Sequence[float]

    @classmethod
    def from_image(
        cls,
        image: ArrayLike,
        orders: Sequence[float] = PAPER_ORDERS,
        *,
        method: str = "candan",
        ax: Any = None,
    ) -> Self:
        """Rescale the intensities of `image` to [0, 1], and plot its spectra."""
        if np.ndim(image) != 2:
            raise ValueError(f"image must have shape (height, width), got {np.shape(image)}.")
        x = rescale_intensity(np.asarray(image)[None])[0]
        spectra = [[abs(frft2(x, (a, b), method=method)) for b in orders] for a in orders]
        return cls(np.array(spectra), orders).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        return 8, 8

    def _draw(self, ax: Any) -> None:
        panels = self._split_axes(len(self.orders), len(self.orders))
        for (row, column), panel in np.ndenumerate(panels):
            panel.imshow(np.log1p(255 * self.magnitudes[row, column]), cmap="gray")
            panel.set(xticks=[], yticks=[])
        for order, top, left in zip(self.orders, panels[0], panels[:, 0], strict=True):
            top.set_title(f"$a_2$ = {order:g}", fontsize="medium")
            left.set_ylabel(f"$a_1$ = {order:g}")


@dataclass(eq=False)
class SignalOrdersDisplay(Display):
    """The real and imaginary parts of a signal's fractional Fourier transform at each order.

    Parameters
    ----------
    transforms : ndarray of shape (n_orders, length)
        The complex transforms.
    orders : sequence of float
        Their orders.
    """

    transforms: Any
    orders: Sequence[float]

    @classmethod
    def from_signal(
        cls,
        signal: ArrayLike | None = None,
        orders: Sequence[float] = PAPER_ORDERS,
        *,
        method: str = "candan",
        ax: Any = None,
    ) -> Self:
        """Transform a signal and plot; by default, the rectangle function on [-1, 1]."""
        x = abs(np.arange(-128, 128)) <= 16 if signal is None else signal
        if np.ndim(x) != 1:
            raise ValueError(f"signal must have one dimension, got shape {np.shape(x)}.")
        return cls(np.array([frft(x, order, method=method) for order in orders]), orders).plot(ax)

    @property
    def figure_size(self) -> tuple[float, float]:
        return 9, 0.6 + 2.2 * compute_grid_shape(len(self.orders), 3).row_count

    def _draw(self, ax: Any) -> None:
        length = self.transforms.shape[1]
        panels = self._create_panels(len(self.transforms), 3, sharex=True, sharey=True)
        t = (np.arange(length) - length // 2) / length**0.5
        for panel, values, order in zip(panels, self.transforms, self.orders, strict=True):
            panel.plot(t, values.real, label="real", linewidth=1)
            panel.plot(t, values.imag, "--", label="imaginary", linewidth=1)
            panel.set_title(f"order {order:g}", fontsize="medium")
        panels[0].legend(frameon=False, fontsize="small")


@dataclass(eq=False)
class EntropyMapDisplay(Display):
    """Each class's mean entropy at each pair of orders, and the difference between classes.

    The classes share one color scale. The last panel is the second class minus the first or,
    with more than two classes, the largest mean minus the smallest.

    Parameters
    ----------
    maps : dict of ndarray of shape (n_orders, n_orders)
        The entropies, by class.
    orders : sequence of float
        Their orders.
    """

    maps: dict[Any, Any]
    orders: Sequence[float]

    @classmethod
    def from_images(
        cls,
        images: ArrayLike,
        y: ArrayLike,
        transformer: FRFEMapTransformer | None = None,
        *,
        ax: Any = None,
    ) -> Self:
        """Transform labeled images, and plot the transformer's first entropy."""
        frfe = FRFEMapTransformer() if transformer is None else clone(transformer)
        features = np.asarray(frfe.fit_transform(images))
        labels = np.asarray(y)
        if len(frfe.image_shape_) != 2 or labels.shape != (len(features),):
            raise ValueError(
                "images must have shape (n_images, height, width) and y shape (n_images,); "
                f"got {np.shape(images)} and {labels.shape}."
            )
        order_count = len(frfe.orders)
        grids = features[:, : order_count**2].reshape(-1, order_count, order_count)
        maps = {label: grids[labels == label].mean(axis=0) for label in np.unique(labels).tolist()}
        return cls(maps, frfe.orders).plot(ax)

    @property
    def difference(self) -> Array:
        """The values of the last panel, in bits."""
        means = np.array(list(self.maps.values()))
        return means[1] - means[0] if len(means) == 2 else np.ptp(means, axis=0)

    @property
    def figure_size(self) -> tuple[float, float]:
        rows, columns = compute_grid_shape(self._count_panels())
        return 0.4 + 3.5 * columns, 1 + 3.5 * rows

    def _count_panels(self) -> int:
        return len(self.maps) + (len(self.maps) > 1)

    def _draw(self, ax: Any) -> None:
        panels = self._create_panels(self._count_panels())
        means = list(self.maps.values())
        scale = {"cmap": "viridis", "vmin": np.min(means), "vmax": np.max(means)}
        for panel, (label, grid) in zip(panels, self.maps.items(), strict=False):
            self._draw_map(panel, grid, str(label), "Mean entropy (bits)", scale)
        if len(self.maps) == 1:
            return
        limit = abs(self.difference).max() or 1.0
        if len(self.maps) == 2:
            first, second = self.maps
            title = f"Class {second} − class {first}"
            scale = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
        else:
            title = "Largest − smallest class mean"
            scale = {"cmap": "Reds", "vmin": 0, "vmax": limit}
        self._draw_map(panels[-1], self.difference, title, "Difference (bits)", scale)

    def _draw_map(self, ax: Any, grid: Array, title: str, unit: str, scale: dict[str, Any]) -> None:
        image = ax.imshow(grid, **scale)
        if len(grid) <= _MAX_ANNOTATED_ORDER_COUNT:
            luminances = image.to_rgba(grid)[..., :3] @ [0.299, 0.587, 0.114]
            for (row, column), value in np.ndenumerate(grid):
                color = "black" if luminances[row, column] > 0.5 else "white"
                ax.text(column, row, f"{value:z.2f}", ha="center", va="center", c=color, size=8)
        tick_indices = range(0, len(grid), math.ceil(len(grid) / _MAX_ANNOTATED_ORDER_COUNT))
        tick_labels = [f"{self.orders[index]:.3g}" for index in tick_indices]
        ax.set_xticks(tick_indices, tick_labels)
        ax.set_yticks(tick_indices, tick_labels)
        ax.set(title=format_label(title), xlabel="Order on axis 1", ylabel="Order on axis 0")
        colorbar = self.figure_.colorbar(image, ax=ax, label=unit, location="bottom", shrink=0.85)
        colorbar.ax.locator_params(axis="x", nbins=5)
