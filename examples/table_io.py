"""Reading and printing tables, for the other examples."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

_LAYOUT_HINT = (
    "Set --sep to the delimiter, --decimal to the decimal separator, and --skip-rows to the "
    "number of lines above the single header line."
)


def add_csv_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `load_table` reads."""
    parser.add_argument("--target", help="the label column (default: the last column)")
    parser.add_argument("--sep", default=",", help=r"the delimiter, such as ';' or '\t'")
    parser.add_argument("--decimal", default=".", help="the decimal separator")
    parser.add_argument("--skip-rows", type=int, default=0, help="lines above the header")
    parser.add_argument("--encoding", default="utf-8-sig", help="such as cp1252 or utf-16")


def load_table(path: Path, options: argparse.Namespace) -> tuple[pd.DataFrame, pd.Series]:
    """Return the numeric features and the labels of a CSV file, or exit with the cause."""
    try:
        table = pd.read_csv(
            path,
            sep=options.sep.replace(r"\t", "\t"),
            decimal=options.decimal,
            skiprows=options.skip_rows,
            encoding=options.encoding,
            skipinitialspace=True,
        )
        return _split_table(table, options.target)
    except (UnicodeError, LookupError) as error:
        raise SystemExit(f"{path}: {error}. Set --encoding to the file's encoding.") from error
    except pd.errors.ParserError as error:
        raise SystemExit(f"{path}: {str(error).strip()}. {_LAYOUT_HINT}") from error
    except (OSError, ValueError) as error:
        raise SystemExit(f"{path}: {error}") from error


def print_table(title: str, table: pd.DataFrame) -> None:
    """Print `table` under `title`, with four significant digits."""
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}", flush=True)


def _split_table(table: pd.DataFrame, target: str | None) -> tuple[pd.DataFrame, pd.Series]:
    if not isinstance(table.index, pd.RangeIndex):  # pandas uses surplus fields as an index
        raise ValueError(f"the rows have more fields than the header {list(table)}. {_LAYOUT_HINT}")
    table = table.rename(columns=str.strip).dropna(how="all")
    # A column without a name is either empty or, in the first position, an exported row index.
    unnamed = [name for name in table if name.startswith("Unnamed: ")]
    table = table.drop(columns=[n for n in unnamed if n == "Unnamed: 0" or table[n].isna().all()])
    if table.shape[1] < 2 or table.empty:
        raise ValueError(
            f"expected feature columns and a label column; found {len(table)} rows with the "
            f"columns {list(table)}. {_LAYOUT_HINT}"
        )
    target = table.columns[-1] if target is None else target
    if target not in table:
        raise ValueError(f"--target={target!r} is not one of {list(table)}. {_LAYOUT_HINT}")
    X = table.drop(columns=target)
    for name, column in X.items():
        if not pd.api.types.is_numeric_dtype(column):
            text = column.dropna()[lambda c: pd.to_numeric(c, errors="coerce").isna()]
            raise ValueError(
                f"the feature column {name!r} must be numeric; it contains "
                f"{text.unique()[:3].tolist()}. {_LAYOUT_HINT} --target names the label column."
            )
        if np.isinf(column).any():
            raise ValueError(f"the feature column {name!r} contains infinity.")
    return X, _check_labels(table[target])


def _check_labels(column: pd.Series) -> pd.Series:
    y = column.convert_dtypes()
    if pd.api.types.is_string_dtype(y):
        y = y.str.strip()
    if y.isna().any():
        rows = (y.index[y.isna()][:5] + 1).tolist()
        raise ValueError(f"the label column {y.name!r} is empty in the data rows {rows}.")
    if not 2 <= y.nunique() <= len(y) / 2 or pd.api.types.is_float_dtype(y):
        raise ValueError(
            f"the label column {y.name!r} must hold classes; it has {y.nunique()} distinct "
            f"values in {len(y)} rows. --target names the label column."
        )
    if y.name in {str(label) for label in y.unique()}:
        raise ValueError(f"expected a header, but the first line has the label {y.name!r}.")
    return y
