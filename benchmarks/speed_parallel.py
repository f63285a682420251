"""Two cores against one, and the cost of `compare`."""

from functools import partial
from typing import Any

from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score, cross_validate

from sklearn_metaheur import FRFEMapTransformer
from sklearn_metaheur.evaluation import compare
from speed_images import make_slices
from timing import WORKLOADS, measure_medians, print_table

CV = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)


def measure_two_cores(seed: int) -> None:
    large, medium, images = WORKLOADS["L"], WORKLOADS["M"], make_slices(200, (256, 256))
    large_data, medium_data = large.make_data(), medium.make_data()
    models = {name: medium.make_model(optimizer=name, max_evals=9000) for name in ("pso", "snes")}
    jobs: dict[str, Any] = {
        "one fit on L": lambda n: large.make_model(n_jobs=n).fit(*large_data),
        "10×10 folds on M": lambda n: cross_val_score(
            medium.make_model(), *medium_data, cv=CV, n_jobs=n
        ),
        "FRFE at 256×256": lambda n: FRFEMapTransformer(cache=False, n_jobs=n).fit_transform(
            images
        ),
        "compare": lambda n: compare(models, *medium_data, cv=CV, n_jobs=n),
    }
    times = {
        name: measure_medians({n: partial(job, n) for n in (1, 2)}, 4) for name, job in jobs.items()
    }
    print_table(
        "Two cores", {k: {"one core s": t[1], "speed-up": t[1] / t[2]} for k, t in times.items()}
    )


def measure_study(seed: int) -> None:
    rows = {}
    for name in "SM":
        model, data = WORKLOADS[name].make_model(), WORKLOADS[name].make_data()
        ours, plain = measure_medians(
            {
                "compare": lambda m=model, d=data: compare({"pso": m}, *d, cv=CV).summary(),
                "cross_validate": partial(cross_validate, model, *data, cv=CV),
            }
        )
        rows[name] = {"seconds": ours, "over cross_validate": ours / plain}
    print_table("compare and summary, 10×10 folds", rows)
