"""The examples, the manual's code and the package, as a user's process meets them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from sklearn.datasets import load_breast_cancer

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.datasets import make_brain_slices

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def run_python(tmp_path):
    def run(*arguments, **variables):
        settings = {"cwd": tmp_path, "env": os.environ | variables, "capture_output": True}
        process = subprocess.run([sys.executable, *arguments], text=True, **settings)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    return run


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ms_identification.py --repeats 2", "(?s)Synthetic.*Subject-level.*Slice-level"),
        ("own_optimizer.py", r"DE: accuracy 0\.9.*\n.*accuracy 0\.9"),
    ],
)
def test_examples(run_python, command, expected):
    script, *options = command.split()
    assert re.search(expected, run_python(ROOT / "examples" / script, *options))


def test_the_main_example_reads_a_directory(run_python, tmp_path):
    data = make_brain_slices(6, 5, random_state=0)
    for i, image in enumerate(data.images):
        directory = tmp_path / ["Control", "MS"][data.target[i]] / f"s{data.groups[i]}"
        directory.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(directory / f"{i}.png")
    output = run_python(ROOT / "examples/ms_identification.py", ".", "--size=32", "--repeats=2")
    assert "30 slices of 6 subjects. Positive class: MS" in output


def read_code_blocks(page):
    """Blocks marked `py` need a user's files or another package."""
    return "\n".join(re.findall(r"(?s)```python\n(.*?)```", page.read_text(encoding="utf-8")))


@pytest.mark.parametrize("page", list(filter(read_code_blocks, PAGES)), ids=lambda page: page.name)
def test_the_manuals_code_runs(run_python, page):
    assert run_python("-c", read_code_blocks(page), MPLBACKEND="agg")


def test_importing_loads_no_extra_and_a_missing_one_is_explained(run_python):
    script = """
import sys, sklearn.base, numba
before = set(sys.modules)
from sklearn_metaheur import datasets, evaluation, feature_selection, features, plotting, presets
extras = {"PIL", "pydicom", "nibabel", "skimage", "pywt", "pandas", "matplotlib", "jinja2"}
extras |= {"SimpleITK", "tifffile", "imagecodecs", "torch", "triton"}
print(extras & (set(sys.modules) - before))
sys.modules["nibabel"] = None
try:
    open("a.nii", "w").close()
    datasets.load_images("a.nii")
except ImportError as error:
    print(error)
"""
    assert re.match(
        r'set\(\)\n.*needs nibabel.*pip install ".*\[images\]', run_python("-c", script)
    )


def test_another_process_fits_the_same_models_and_compiles_once(run_python):
    script = """
from sklearn.datasets import load_breast_cancer
from sklearn_metaheur import MetaheuristicMLPClassifier as Classifier
from sklearn_metaheur._backends.cpu.loss_kernel import add_population_losses
X, y = load_breast_cancer(return_X_y=True)
Classifier((3, 2), "tanh", max_iter=2).fit(X[:99, :4].astype("f4"), y[:99])
print(Classifier(random_state=0).fit(X, y).loss_, len(add_population_losses.signatures))
"""
    loss = (
        MetaheuristicMLPClassifier(random_state=0).fit(*load_breast_cancer(return_X_y=True)).loss_
    )
    assert run_python("-c", script).split() == [str(loss), "1"]


def test_kernels_are_right_on_a_generic_cpu(run_python, tmp_path):
    files = [ROOT / "tests/backends", ROOT / "tests/features"]
    keywords = "error_bound", "finite_differences", "photograph"
    chosen = "-k", " or ".join(keywords), "-p", "no:cacheprovider"
    variables = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    output = run_python("-m", "pytest", "-v", *files, *chosen, **variables)
    assert all(re.search(f"{keyword}.* PASSED", output) for keyword in keywords)


def test_the_cache_key_follows_the_vector_width(run_python):
    script = """
from sklearn_metaheur._backends.cpu import loss_kernel, simd
print(simd.REGISTER, loss_kernel.add_population_losses.py_func.__qualname__)
"""
    wide, narrow = (
        run_python("-c", script, NUMBA_CPU_FEATURES=features).split()
        for features in ("+avx2,+avx512f", "+avx2")
    )
    assert [wide[0], narrow[0]] == ["16", "8"]
    assert wide[1] != narrow[1]
    assert run_python("-c", script, NUMBA_ENABLE_AVX="0").split()[0] == "8"
