"""Speed of the image features and of loading."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import peers
from sklearn_metaheur import FRFEMapTransformer, MetaheuristicMLPClassifier
from sklearn_metaheur._backends.entropy import ENTROPIES
from sklearn_metaheur.datasets import load_image_folder, make_brain_slices
from sklearn_metaheur.features import frft
from sklearn_metaheur.features._cache import CACHE
from sklearn_metaheur.presets import make_image_pipeline
from timing import measure_medians, print_table

FRFE = FRFEMapTransformer(cache=False)
FIVE_ENTROPIES = FRFEMapTransformer(entropy=ENTROPIES, cache=False)


def make_slices(count: int, shape: tuple[int, int]) -> np.ndarray:
    return make_brain_slices(count, 1, shape, random_state=0).images


def measure_frfe(seed: int) -> None:
    rows = {}
    random_shapes = np.random.default_rng(seed).integers(20, 400, (2, 2)).tolist()
    for shape in (256, 256), (32, 32), (181, 217), (512, 512), *map(tuple, random_shapes):
        images = make_slices(max(2, 2**19 // np.prod(shape)), shape)
        batches = {
            b: peers.prepare_torch_frft(images, FRFE.orders, b)
            for b in {min(b, len(images)) for b in (1, 8, 64)}
        }
        fastest_peer = batches[measure_medians(batches, 0).idxmin()]
        calls = {
            "one": partial(FRFE.fit_transform, images),
            "five": partial(FIVE_ENTROPIES.fit_transform, images),
        }
        one, five, torch = measure_medians(calls | {"torch": fastest_peer})
        rows["×".join(map(str, shape))] = {
            "ours ms": 1e3 * one / len(images),
            "torch-frft ms": 1e3 * torch / len(images),
            "ratio": torch / one,
            "five entropies over one": five / one,
            "largest difference in bits": abs(fastest_peer() - FRFE.fit_transform(images)).max(),
        }
    print_table(
        "FRFE per image, against torch-frft with cached matrices and its best batch size", rows
    )
    images = make_slices(500, (64, 64))
    few, many = measure_medians({n: partial(FRFE.fit_transform, images[:n]) for n in (50, 500)})
    print(f"10 times the images take {many / few:.1f} times as long")
    _print_ozaktas_difference()


def _print_ozaktas_difference() -> None:
    import torch
    from torch_frft.frft_module import frft as peer_frft

    x = np.random.default_rng(0).normal(size=64)
    pairs = [
        (frft(x, a, method="ozaktas"), peer_frft(torch.tensor(x), a))
        for a in (0.2, 0.7, 1.0, 1.7, -0.4)
    ]
    # torch-frft doubles sample 0.
    difference = max(abs(actual - peer.numpy())[1:].max() for actual, peer in pairs)
    print(f"Ozaktas on 64 samples of noise differs from torch-frft's by at most {difference:.1e}")


def measure_pipeline(seed: int) -> None:
    data = make_brain_slices(30, 30, (256, 256), random_state=0)
    network = MetaheuristicMLPClassifier(
        optimizer="st-jaya", class_weight="balanced", random_state=0
    )
    cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)

    def run_pipeline() -> None:
        CACHE.reset()
        cross_val_score(
            make_pipeline(FRFEMapTransformer(), network), data.images, data.target, cv=cv
        )

    def run_on_features() -> None:
        cross_val_score(network, FRFE.fit_transform(data.images), data.target, cv=cv)

    times = measure_medians({"pipeline": run_pipeline, "transform once": run_on_features})
    print_table(
        "10×10 folds on 900 slices of 256×256", {"seconds": times, "ratio": times / times.min()}
    )


def measure_multiscale(seed: int) -> None:
    rows = {}
    for side, count in (32, 1000), (128, 100), (256, 30):
        images = make_slices(count, (side, side))

        def transform_uncached(images: np.ndarray = images) -> None:
            CACHE.reset()
            make_image_pipeline()["features"].fit_transform(images)

        seconds = measure_medians({"features": transform_uncached}).item()
        rows[f"{side}×{side}"] = {"ms per image": 1e3 * seconds / count}
    print_table("The features of make_image_pipeline", rows)


def measure_loading(seed: int) -> None:
    rows = {}
    for side in 32, 256:
        with tempfile.TemporaryDirectory() as root:
            files = [Path(root, "a", f"{i}.png") for i in range(300)]
            files[0].parent.mkdir()
            for file, image in zip(files, make_slices(300, (side, side)), strict=True):
                Image.fromarray(image).save(file)
            ours, bare = measure_medians(
                {
                    "ours": partial(load_image_folder, root, n_jobs=1),
                    "bare": lambda root=root: np.array(
                        [np.asarray(Image.open(file)) for file in sorted(Path(root).glob("*/*"))]
                    ),
                }
            )
        rows[f"{side}×{side}"] = {
            "µs per file": ours / 300e-6,
            "over a bare Pillow loop": ours / bare,
        }
    print_table("Loading a directory of PNG files", rows)
