"""The examples that reproduce the papers, and their CSV reader."""

import argparse
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from sklearn_metaheur.datasets import make_brain_slices

EXAMPLES = Path(__file__).parents[2] / "examples"
table_io = SimpleNamespace(**runpy.run_path(str(EXAMPLES / "table_io.py")))
HEADER = "age,bmd,label\n"
ROWS = "61,0.5,ill\n52,0.75,well\n70,,ill\n48,1.25,well\n"


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # worker start-up exceeds these small studies

    def run(script, *options, expected_status=0):
        command = [sys.executable, EXAMPLES / script, *options]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert process.returncode == expected_status, process.stdout + process.stderr
        return process.stderr if expected_status else process.stdout

    return run


@pytest.fixture
def load_text(tmp_path):
    def load(text, *options, encoding="utf-8"):
        parser = argparse.ArgumentParser()
        table_io.add_csv_arguments(parser)
        (path := tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return table_io.load_table(path, parser.parse_args(options))

    return load


def test_jaya_grid_search(run_example):
    output = run_example("jaya_grid_search.py")
    assert re.search(r"(?s)(mlp__population_size.*){9}scores 0\.[6-9]", output)


def test_ms_paper(run_example, tmp_path):
    data = make_brain_slices(24, 4, (32, 32), random_state=0)
    np.savez(tmp_path / "data.npz", images=data.images, target=data.target, patient=data.groups)
    output = run_example("ms_paper.py", "data.npz", "--folds=2", "--repeats=1")
    assert re.search("(?s)Table 2.*Table 7.*default.*Table 8", output)
    assert "nan" not in output.lower()
    assert len(list((tmp_path / "ms_paper_results").iterdir())) == 6


def test_ms_paper_generates_slices_without_a_path(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    dataset = runpy.run_path(str(EXAMPLES / "ms_paper.py"))["load_dataset"](None, "ms")
    assert dataset.images.shape == (400, 64, 64)
    assert len(set(dataset.groups[dataset.y == dataset.pos_label])) == 20


def test_osteoporosis_paper_runs_without_a_file(run_example):
    output = run_example("osteoporosis_paper.py", "--folds=2", "--repeats=1")
    assert re.search("(?s)positive class: 0.*Table 3.*Table 4", output)


def test_osteoporosis_paper_reads_a_spreadsheet_export(run_example, tmp_path):
    X, y = load_breast_cancer(return_X_y=True)
    table = pd.DataFrame(X[:80, :2]).assign(label=np.array(["ill", "well"])[y[:80]])
    options = {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"}
    table.to_csv(tmp_path / "t.csv", **options)
    command = "osteoporosis_paper.py", "t.csv", "--sep=;", "--decimal=,", "--folds=2", "--repeats=1"
    output = run_example(*command, "--positive=ill")
    assert re.search("(?s)positive class: ill.*Table 3.*Table 4", output)
    assert "nan" not in output.lower()
    assert "--positive must be one of ['ill', 'well']" in run_example(*command, expected_status=1)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (HEADER + ROWS, []),
        ("\ufeff" + (HEADER + ROWS + ",,\n").replace("\n", ",\r\n"), []),
        ((HEADER + ROWS).replace(",", " , ").replace(" ,  ,", ",,"), ["--target=label"]),
        ((HEADER + ROWS).replace(",", "\t"), [r"--sep=\t"]),
        ((HEADER + ROWS).replace(",", ";").replace(".", ","), ["--sep=;", "--decimal=,"]),
        ("Clinic export\n\n" + HEADER + ROWS, ["--skip-rows=2"]),
        ("sep=,\n" + HEADER + ROWS, ["--skip-rows=1"]),
        (re.sub(r"(?m)^(.*),(.*)$", r"\2,\1", HEADER + ROWS), ["--target=label"]),
    ],
)
def test_csv_layouts_give_the_same_table(load_text, text, options):
    X, y = load_text(text, *options)
    assert list(X) == ["age", "bmd"]
    np.testing.assert_array_equal(X, [[61, 0.5], [52, 0.75], [70, np.nan], [48, 1.25]])
    assert list(y) == ["ill", "well"] * 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Clinic export\n" + HEADER + ROWS, [], "more fields than the header.*--skip-rows"),
        ("Clinic export,,\n" + HEADER + ROWS, [], "must be numeric.*'age'.*--skip-rows"),
        ("sep=,\n" + HEADER + ROWS, [], "more fields than the header.*--skip-rows"),
        (HEADER + "years,g/cm2,\n" + ROWS, [], r"'age' must be numeric.*\['years'\]"),
        ((HEADER + ROWS).replace(",", ";"), [], "expected feature columns.*--sep"),
        ((HEADER + ROWS).replace(",", ";").replace(".", ","), ["--sep=;"], "'0,5'.*--decimal"),
        (HEADER + ROWS, ["--target=class"], r"--target='class' is not one of \['age'"),
        (HEADER + ROWS + "231,2.5,\n", [], r"'label' is empty in the data rows \[5\]"),
        (HEADER + ROWS.replace("61", "inf"), [], "'age' contains infinity"),
        (ROWS * 2, [], "expected a header"),
        ("age,bmd\n61,0.5\n52,0.75\n", [], "'bmd' must hold classes"),
        (HEADER, [], "found 0 rows"),
    ],
)
def test_csv_errors_name_the_cause(load_text, text, options, message):
    with pytest.raises(SystemExit, match=message):
        load_text(text, *options)


def test_csv_encoding_is_an_option(load_text):
    text = HEADER.replace("age", "âge") + ROWS
    with pytest.raises(SystemExit, match="--encoding"):
        load_text(text, encoding="cp1252")
    assert list(load_text(text, "--encoding=cp1252", encoding="cp1252")[0]) == ["âge", "bmd"]
