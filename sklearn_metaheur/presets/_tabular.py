"""The recommended pipeline for tables with categories and missing values."""

from typing import Any

from sklearn.pipeline import Pipeline

from .._utils.validation import check_choice
from ..neural_network import MetaheuristicMLPClassifier, MetaheuristicMLPRegressor
from ..preprocessing import TabularEncoder

# Pickles from version 0.2.0 reference these functions in this module.
from ._tabular_legacy import _convert_to_numbers as _convert_to_numbers
from ._tabular_legacy import _convert_to_text as _convert_to_text
from ._tabular_legacy import _parse_numerals as _parse_numerals
from ._tabular_legacy import _select_categorical_columns as _select_categorical_columns
from ._tabular_legacy import _select_numeral_columns as _select_numeral_columns
from ._tabular_legacy import _select_numeric_columns as _select_numeric_columns

_NETWORKS = {"classification": MetaheuristicMLPClassifier, "regression": MetaheuristicMLPRegressor}


def make_tabular_pipeline(*, task: str = "classification", random_state: Any = None) -> Pipeline:
    """Return the default network, behind an encoder for DataFrames or 2-D arrays.

    The "features" step is a :class:`~sklearn_metaheur.preprocessing.TabularEncoder`, which reads
    numbers, dates, categories and missing values, and adds quantile bins to each measurement.
    The "network" step has ``standardize=False``, because the encoder sets each feature's scale;
    for regression it is ``"targets"``. Needs the ``study`` extra.

    Parameters
    ----------
    task : {"classification", "regression"}, default="classification"
        Whether the network is a :class:`~sklearn_metaheur.MetaheuristicMLPClassifier` or a
        :class:`~sklearn_metaheur.MetaheuristicMLPRegressor`.
    random_state : int, RandomState or Generator, default=None
        The network's seed.

    See Also
    --------
    sklearn_metaheur.preprocessing.TabularEncoder : How each kind of column is encoded.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_metaheur.presets import make_tabular_pipeline
    >>> table = pd.DataFrame({"age": [61, None, 45] * 2, "smoker": ["yes", "no"] * 3})
    >>> model = make_tabular_pipeline(random_state=0).fit(table, ["ill", "well"] * 3)
    >>> model["features"].get_feature_names_out().tolist()
    ['age', 'missingindicator_age', 'smoker_yes']
    """
    network_class = _NETWORKS[check_choice(task, "task", _NETWORKS)]
    network = network_class(
        standardize="targets" if task == "regression" else False, random_state=random_state
    )
    return Pipeline([("features", TabularEncoder()), ("network", network)])
