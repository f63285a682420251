"""The transformer for tables with text, dates and missing values."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.types import Array
from ._categories import CategoricalColumn, fit_categorical_column
from ._measurements import MeasurementColumn, fit_measurement_column
from ._parsing import import_pandas
from ._piecewise import get_input_names


class TabularEncoder(TransformerMixin, BaseEstimator):
    """Encode a DataFrame or 2-D array of numbers, dates, text and missing values as numbers.

    - Numbers, booleans, dates and durations are measurements, and get the features of
      :class:`PiecewiseLinearEncoder`. A missing value becomes the training median, and a column
      that has any in training gets an indicator.
    - A text column is a measurement if it mostly holds values such as "1,5", "$1,204.50", "12%",
      "72 kg", "2024-03-31" or "14:30". Its other cells, such as "?", are missing, and "<5" is 5;
      each such text gets an indicator if it is frequent. Mixed units raise a ValueError, as does
      a value that the column's other cells leave ambiguous, such as "1,234" or "01/02/2024".
    - Other text, ``category`` columns, and text with at most 10 numeric codes are categorical.
      Two categories become one feature of -1 and 1. With more, each of the 100 most frequent
      gets an indicator if it has 3 training rows, so identifiers and free text get none.
      A missing value is a category, and a rare or unseen category is all zeros. Surrounding
      spaces and Unicode normalization forms are ignored. After `fit`, 1 matches "01", and "male"
      matches "Male".

    The features are scaled for a model with an L2 penalty, so do not standardize them again.
    `transform` selects a DataFrame's columns by name. Needs the ``study`` extra.

    Attributes
    ----------
    column_types_ : list of str
        How each column was read: "number", "date", "duration" or "category"; "unused" if it
        has no features.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if all are strings.

    See Also
    --------
    sklearn_metaheur.presets.make_tabular_pipeline : This encoder before the default network.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_metaheur.preprocessing import TabularEncoder
    >>> table = pd.DataFrame({"dose": ["1,5", "2", "?", "4"], "smoker": ["yes", "no"] * 2})
    >>> encoder = TabularEncoder().fit(table)
    >>> encoder.column_types_
    ['number', 'category']
    >>> encoder.get_feature_names_out().tolist()
    ['dose', 'missingindicator_dose', 'smoker_yes']
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the type and the encoding of each column of `X`. `y` is ignored."""
        frame = _convert_to_frame(X)
        validate_data(self, frame, skip_check_array=True)
        self._columns = [_fit_column(column) for _, column in frame.items()]
        self.column_types_ = [_get_column_type(column) for column in self._columns]
        if set(self.column_types_) == {"unused"}:
            raise ValueError(
                f"No column of X holds numbers or repeated categories: {frame.columns.tolist()}."
            )
        return self

    def transform(self, X: Any) -> Array:
        """Return the float64 features of each column in turn."""
        check_is_fitted(self)
        frame = _convert_to_frame(X)
        names = getattr(self, "feature_names_in_", None)
        if names is not None and all(isinstance(name, str) for name in frame.columns):
            is_used = np.array(self.column_types_) != "unused"
            if missing := [name for name in names[is_used] if name not in frame]:
                raise ValueError(f"X lacks the columns {missing}, which were seen during fit.")
            frame = frame.reindex(columns=names)
        validate_data(self, frame, skip_check_array=True, reset=False)
        pairs = zip(self._columns, frame.items(), strict=True)
        return np.hstack([encoder.encode(column) for encoder, (_, column) in pairs])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the features' names, each of which contains its column's name."""
        pairs = zip(self._columns, get_input_names(self, input_features), strict=True)
        return np.array([name for e, column in pairs for name in e.list_names(column)], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


def _convert_to_frame(X: Any) -> Any:
    pd = import_pandas()
    if hasattr(X, "columns") and not isinstance(X, pd.DataFrame):  # For example, polars.
        X = pd.DataFrame({name: _convert_foreign_column(X[name]) for name in X.columns})
    if isinstance(X, pd.DataFrame):
        check_array(np.empty(X.shape, bool), input_name="X")  # Rejects an empty table.
        return X
    # NumPy would convert a list of numbers, text and NaN to strings.
    dtype = object if isinstance(X, list | tuple) else None
    return pd.DataFrame(check_array(X, dtype=dtype, ensure_all_finite=False, input_name="X"))


def _convert_foreign_column(column: Any) -> Any:
    is_categorical = str(column.dtype).startswith(("Categorical", "Enum"))
    return import_pandas().Series(column.to_list(), dtype="category" if is_categorical else None)


def _fit_column(column: Any) -> MeasurementColumn | CategoricalColumn:
    measurement = None if column.dtype == "category" else fit_measurement_column(column)
    return measurement or fit_categorical_column(column)


def _get_column_type(column: MeasurementColumn | CategoricalColumn) -> str:
    if isinstance(column, MeasurementColumn):
        return column.text_format.kind
    return "category" if column.categories else "unused"
