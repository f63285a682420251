"""Compare optimizers on the noiseless BBOB functions. Needs `pip install ioh`.

The functions are those of Hansen et al. (2009), from IOHexperimenter. An interrupted study
resumes when the same command is run again.
"""

import argparse
from functools import partial
from pathlib import Path

import ioh
import numpy as np

from sklearn_metaheur.evaluation import compare_optimizers
from sklearn_metaheur.plotting import ConvergenceDisplay, CriticalDifferenceDisplay

OPTIMIZERS = ["l-shade", "cr-fm-nes", "de", "pso", "jaya"]


def compute_errors(points: np.ndarray, function_id: int) -> np.ndarray:
    """Return f(x) - f(optimum). ioh's own objects cannot be sent to workers or hashed."""
    function = ioh.get_problem(function_id, instance=1, dimension=points.shape[1])
    return np.subtract(function(points), function.optimum.y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", type=int, default=24, help="use BBOB f1 to this one")
    parser.add_argument("--dimension", type=int, default=10)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--max-evals", type=int, default=10_000)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--output", type=Path, default=Path("bbob_study"))
    options = parser.parse_args()

    problems = {}
    for function_id in range(1, options.functions + 1):
        function = ioh.get_problem(function_id, instance=1, dimension=options.dimension)
        problems[f"f{function_id} {function.meta_data.name}"] = (
            partial(compute_errors, function_id=function_id),
            np.column_stack([function.bounds.lb, function.bounds.ub]),
        )
    result = compare_optimizers(
        OPTIMIZERS,
        problems,
        n_runs=options.runs,
        max_evals=options.max_evals,
        n_jobs=options.jobs,
        checkpoint=options.output / "checkpoint",
        random_state=0,
        verbose=1,
    )
    print(result.summary().to_string(float_format="{:.3g}".format))
    print(result.win_tie_loss())
    (options.output / "errors.tex").write_text(result.to_latex(), encoding="utf-8")
    CriticalDifferenceDisplay.from_comparison(result).figure_.savefig(options.output / "ranks.pdf")
    ConvergenceDisplay.from_comparison(result).figure_.savefig(options.output / "convergence.pdf")


if __name__ == "__main__":
    main()
