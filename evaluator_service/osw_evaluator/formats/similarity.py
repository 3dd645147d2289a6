"""The measures of how alike two pictures are."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from osw_evaluator.formats.picture import STRIP_PIXELS, in_mode, resized

WINDOW = 7
_STEADY_MEAN, _STEADY_VARIANCE = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def structural_similarity(first: Image.Image, second: Image.Image) -> float:
    """The mean SSIM (Wang et al., 2004) over all 7 x 7 windows of all bands, from -1 to 1.

    The pictures have one size and one mode, of 8 bits a band.
    """
    ours, theirs = np.asarray(first), np.asarray(second)
    if np.array_equal(ours, theirs):
        return 1.0
    if min(first.size) < WINDOW:
        return 0.0
    windows = ours[WINDOW - 1 :, WINDOW - 1 :].size
    return sum(_similarity_sum(ours[strip], theirs[strip]) for strip in _strips(ours)) / windows


def _strips(pixels: NDArray[Any]) -> Iterator[slice]:
    """Overlapping runs of rows, each small enough for the processor's cache."""
    rows = max(24, STRIP_PIXELS // pixels[0].size)
    for top in range(0, len(pixels) - WINDOW + 1, rows):
        yield slice(top, top + rows + WINDOW - 1)


def _similarity_sum(first: NDArray[Any], second: NDArray[Any]) -> float:
    # Use sums instead of means, so that the arithmetic is exact in 32-bit integers until the last step.
    count = WINDOW**2
    x, y = first.astype(np.uint16), second.astype(np.uint16)
    sum_x, sum_y = _window_sums(x).astype(np.int32), _window_sums(y).astype(np.int32)
    products, squares = 2 * sum_x * sum_y, sum_x * sum_x + sum_y * sum_y
    covariance = 2 * count * _window_sums((x * y).astype(np.int32)) - products
    variance = count * _window_sums(np.add(x * x, y * y, dtype=np.int32)) - squares
    steady_mean, steady_variance = _STEADY_MEAN * count**2, _STEADY_VARIANCE * count * (count - 1)
    above = (products.astype(np.float32) + steady_mean) * (covariance.astype(np.float32) + steady_variance)
    below = (squares.astype(np.float32) + steady_mean) * (variance.astype(np.float32) + steady_variance)
    return float((above / below).sum())


def _window_sums(values: NDArray[Any]) -> NDArray[Any]:
    for _ in range(2):
        twos = values[:-1] + values[1:]
        values = (twos[:-5] + twos[2:-3] + twos[4:-1] + values[6:]).swapaxes(0, 1)
    return values


def perceptual_hash(picture: Image.Image) -> int:
    """64 bits, of which few change when a picture is scaled or compressed."""
    waves = cosine_basis(8, 32)
    spectrum = waves @ np.asarray(resized(in_mode(picture, "L"), (32, 32))) @ waves.T
    # Rounding keeps the arithmetic's own noise out of the hash of a plain picture.
    spectrum = spectrum.round(6)
    return int.from_bytes(np.packbits(spectrum > np.median(spectrum)).tobytes())


@cache
def cosine_basis(waves: int, points: int) -> NDArray[np.float64]:
    """The first rows of the matrix of the discrete cosine transform (type II), unscaled."""
    basis: NDArray[np.float64] = np.cos(np.pi * np.outer(np.arange(waves), np.arange(points) + 0.5) / points)
    return basis
