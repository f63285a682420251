"""`TabularEncoder` on numbers, dates and durations that are written as text."""

import uuid

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_metaheur.preprocessing import TabularEncoder

RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(500, 900, 60).round(2)
DATES = pd.Timestamp("1960-01-01") + pd.to_timedelta(RNG.integers(20_000, size=60), "D")
MINUTES = pd.to_timedelta(RNG.integers(1440, size=60), "min")


def fit_encoder(values):
    return TabularEncoder().fit(pd.DataFrame({"x": values}))


def encode(training_values, values=None):
    table = pd.DataFrame({"x": training_values if values is None else values})
    return fit_encoder(training_values).transform(table)


def format_numbers(template, replacements=None):
    return [template.format(x).translate(str.maketrans(replacements or {})) for x in NUMBERS]


@pytest.mark.parametrize(
    ("template", "replacements"),
    [
        (" {} ", None),
        ("{:.5e}", None),
        ("{}", {"1": "１", ".": "．"}),
        ("{:+}", {"-": "−"}),
        ("{}", {".": ","}),
        ("{:,.2f}", None),
        ("{:,.2f}", {".": ",", ",": "."}),
        ("{:,.2f} €", {".": ",", ",": "\N{NARROW NO-BREAK SPACE}"}),
        ("{:,.2f}", {",": "'"}),
        ("${:,.2f}", None),
        ("{}%", None),
        ("{}kg", None),
        ("{} mmol/L", None),
        ("{} 10^9/L", None),
        ("{} °C", None),
    ],
)
def test_formatted_numbers_equal_numbers(template, replacements):
    text = format_numbers(template, replacements)
    assert_allclose(encode(text), encode(NUMBERS), atol=1e-9)
    assert_allclose(encode(text, text[:1]), encode(NUMBERS)[:1], atol=1e-9)


@pytest.mark.parametrize(
    "date_format",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%Y %I:%M %p"),
        *("%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d%b%Y"),
    ],
)
def test_formatted_dates_equal_dates(date_format):
    text = DATES.strftime(date_format)
    assert fit_encoder(text).column_types_ == ["date"]
    assert_allclose(encode(text), encode(DATES), atol=1e-9)
    assert_allclose(encode(DATES, text), encode(text, DATES), atol=1e-9)
    date = pd.DatetimeIndex(["1990-02-03"])  # Alone, its day and month could be swapped.
    assert_allclose(encode(text, date.strftime(date_format)), encode(DATES, date), atol=1e-9)


def test_formatted_durations_equal_durations():
    times = pd.Timestamp("2000-01-01") + MINUTES
    for text in MINUTES.astype(str), times.strftime("%H:%M"), times.time:
        assert_allclose(encode(text), encode(MINUTES), atol=1e-9)


@pytest.mark.parametrize("values", [NUMBERS, np.arange(60) % 4, DATES.date])
@pytest.mark.parametrize("convert", [str, lambda value: value])
@pytest.mark.parametrize("marker_count", [1, 40])
def test_a_marker_equals_a_missing_value(values, convert, marker_count):
    missing = [None] * marker_count + values.tolist()
    marked = ["?"] * marker_count + [convert(value) for value in values.tolist()]
    assert_allclose(encode(marked), encode(missing), atol=1e-9)
    assert_allclose(encode(values, marked), encode(values, missing), atol=1e-9)
    assert_allclose(encode(values, ["?"]), encode(values, [None]))


def test_frequent_markers_and_bounds_get_indicators():
    text = [*map(str, range(6, 40)), *["<5", "refused", None] * 3]
    names = fit_encoder(text).get_feature_names_out().tolist()
    assert names[-3:] == ["missingindicator_x", "x_<5", "x_refused"]
    features = encode(text, ["<5", "5", "refused", None])
    assert_array_equal(features[:, -3:], [[0, 1, 0], [0, 0, 0], [1, 0, 1], [1, 0, 0]])
    assert_array_equal(features[0, :-3], features[1, :-3])


def test_other_cells_decide_between_two_readings():
    assert_allclose(encode(["1,5", "2", "9"], ["1,250"]), encode([1.5, 2, 9], [1.25]))
    assert_allclose(encode(["1.5", "2,000", "9"], ["1,250"]), encode([1.5, 2000, 9], [1250]))
    assert_allclose(encode(["1,5", "2.000", "9"], ["1.250"]), encode([1.5, 2000, 9], [1250]))
    assert_allclose(encode([1, 2, 9], ["1.250"]), encode([1, 2, 9], [1.25]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ([f"1,{index}" for index in range(200, 230)], "'1,200'.*thousands="),
        ([*format_numbers("{}"), "1,5", "1,500"], "'1,500'.*decimal="),
        ([f"{day:02}/02/2024" for day in range(1, 13)], "'01/02/2024'.*to_datetime"),
        (DATES.strftime("%d/%m/%y"), "to_datetime"),
        ([f"{index}/80" for index in range(110, 140)], "'110/80'.*two columns"),
        ([*DATES[:40].strftime("%Y-%m-%d"), *range(43_000, 43_020)], r"'19\d\d-"),
        ([*format_numbers("{}"), "(12.5)"], r"'\(12.5\)'"),
        ([*format_numbers("{} kg"), "150 lb"], "'150 lb'.*'kg'"),
        ([*format_numbers("{}%"), "0.12"], "'0.12'.*'%'"),
        ([*format_numbers("{}%"), 0.12], "0.12.*fraction"),
    ],
)
def test_ambiguous_text_names_its_column_and_value(text, message):
    with pytest.raises(ValueError, match=f"'x'.*{message}"):
        encode(text)
    assert fit_encoder(pd.Categorical([*text, *text, *text])).column_types_ == ["category"]


@pytest.mark.parametrize(
    ("training_values", "values", "message"),
    [
        (NUMBERS, ["1,234"], "'1,234'"),
        (NUMBERS, ["5 lb"], "'5 lb'"),
        (NUMBERS, ["old", "young"], "'old'"),
        (NUMBERS, ["2020-01-01"], "'2020-01-01'"),
        (NUMBERS, DATES, "date"),
        (NUMBERS, [np.inf], "infinity"),
        (DATES, ["01/02/2024"], "'01/02/2024'"),
    ],
)
def test_another_format_in_transform_is_named(training_values, values, message):
    with pytest.raises(ValueError, match=f"'x'.*{message}"):
        encode(training_values, values)


@pytest.mark.parametrize(
    "make_text",
    [
        "P{:04}".format,
        "{}L".format,
        "2020-{:04}".format,
        "123-45-{:04}".format,
        "{} days of fever".format,
        lambda index: str(uuid.uuid5(uuid.NAMESPACE_OID, str(index))),
        lambda index: uuid.uuid5(uuid.NAMESPACE_OID, str(index)).hex[:8],
    ],
)
def test_identifiers_and_free_text_have_no_features(make_text):
    table = pd.DataFrame({"age": NUMBERS, "x": [make_text(index) for index in range(60)]})
    assert TabularEncoder().fit(table).column_types_ == ["number", "unused"]


@pytest.mark.parametrize(
    "codes",
    [["1", "2", "3"], ["01", "02", "?"], ["1", "2", "2a"], ["0-4", "5-9", "10-14"], ["1/2", "1/3"]],
)
def test_few_codes_stay_categories(codes):
    assert fit_encoder(codes * 3).column_types_ == ["category"]
    assert len(np.unique(encode(codes * 3), axis=0)) == len(codes)
