"""Reduces a photo to a few colours with k-means, in covey and in scikit-learn, and compares them."""

import argparse
import time
from typing import Any

import numpy as np
import sklearn.cluster
import threadpoolctl
from PIL import Image
from sklearn.datasets import load_sample_image

import covey


def seconds_to_fit(model: Any, pixels: Any) -> float:
    """The best of three fits."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        model.fit(pixels)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", help="an image file (default: a photo that scikit-learn ships)")
    parser.add_argument("--colors", type=int, default=64, help="colours to keep (default: 64)")
    parser.add_argument("--save", metavar="FILE", help="write the photo in those colours")
    arguments = parser.parse_args()

    if arguments.photo:
        photo = np.asarray(Image.open(arguments.photo).convert("RGB"))
    else:
        photo = load_sample_image("china.jpg")
    pixels = photo.reshape(-1, 3).astype(np.float64)
    (pool,) = threadpoolctl.ThreadpoolController().select(user_api="covey").info()
    print(f"{len(pixels):,} pixels into {arguments.colors} colours")
    print(f"covey {covey.__version__} uses {covey.simd_level()} on {pool['num_threads']} thread(s)\n")

    ours = covey.KMeans(arguments.colors, random_state=0)
    theirs = sklearn.cluster.KMeans(arguments.colors, random_state=0)
    seconds = []
    for name, model in ("covey", ours), ("scikit-learn", theirs):
        seconds.append(seconds_to_fit(model, pixels))
        print(f"{name:13}{seconds[-1]:7.3f} s   {model.n_iter_} rounds   inertia {model.inertia_:,.0f}")
    print(f"\ncovey ran at {seconds[1] / seconds[0]:.1f} times scikit-learn's speed.")
    print(f"{np.mean(ours.labels_ == theirs.labels_):.2%} of the pixels got the same label from both.")
    if (ours.labels_ != theirs.labels_).any():
        print("Whole-number colours can tie exactly between centres; scikit-learn's rounding tips such ties.")

    if arguments.save:
        palette = ours.cluster_centers_.round().astype(np.uint8)
        Image.fromarray(palette[ours.labels_].reshape(photo.shape)).save(arguments.save)


if __name__ == "__main__":
    main()
