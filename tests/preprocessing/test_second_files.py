"""Formats that spreadsheets export, and labels that differ between two files."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_metaheur.preprocessing import TabularEncoder

STEPS = np.random.default_rng(0).permutation(60)
DATES = pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(5 * STEPS, "D"))
TIMES = pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(23 * STEPS, "min"))


@pytest.mark.parametrize(
    "text",
    [
        *map(DATES.dt.strftime, ["%A, %B %d, %Y", "%d%b%Y:00:00:00", "%d. %m. %Y"]),
        *map(TIMES.dt.strftime, ["%I:%M %p", "%I:%M:%S %p"]),
        *(list(map(form.format, STEPS)) for form in ["CHF {}.70", "R$ {}.70", "{}.70 10*3/uL"]),
    ],
)
def test_text_gives_the_features_of_its_numbers(text):
    actual, expected = (
        TabularEncoder().fit_transform(pd.DataFrame({"x": x})) for x in (text, STEPS)
    )
    assert_allclose(actual, expected, atol=1e-6)


def test_minutes_beside_hours_are_ambiguous():
    with pytest.raises(ValueError, match="more than one reading"):
        TabularEncoder().fit(pd.DataFrame({"x": [f"{m}:00" for m in range(10, 50)] + ["1:15:00"]}))


def test_labels_match_in_another_case_but_not_as_booleans():
    encoder = TabularEncoder().fit(pd.DataFrame({"smoker": ["Yes", "No"] * 3}))
    assert encoder.transform(pd.DataFrame({"smoker": ["yes", "no"]})).tolist() == [[1], [-1]]
    with pytest.raises(ValueError, match="now holds numbers or booleans"):
        encoder.transform(pd.DataFrame({"smoker": [True, False]}))
