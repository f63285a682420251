"""Time `OcclusionDisplay` on 256×256 slices whose features are not cached."""

import statistics
import time

from matplotlib.figure import Figure

from sklearn_metaheur import presets
from sklearn_metaheur.datasets import make_brain_slices
from sklearn_metaheur.plotting import OcclusionDisplay

TEST_IMAGE_COUNT = 3


def main() -> None:
    data = make_brain_slices(30, 1, (256, 256), random_state=0)
    for make_model in presets.ms_pipeline, presets.make_image_pipeline:
        model = make_model(random_state=0)
        model.fit(data.images[TEST_IMAGE_COUNT:], data.target[TEST_IMAGE_COUNT:])
        durations = []
        for image in data.images[:TEST_IMAGE_COUNT]:
            start = time.perf_counter()
            OcclusionDisplay.from_estimator(model, image, ax=Figure().subplots())
            durations.append(time.perf_counter() - start)
        print(f"{make_model.__name__}: median {statistics.median(durations):.2f} s per slice")


if __name__ == "__main__":
    main()
