"""How alike two sounds are: their mel cepstra, aligned in time."""

from functools import cache
from math import inf

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from osw_evaluator.formats.similarity import cosine_basis

RATE = 22050
_WINDOW, _HOP, _BANDS, _COEFFICIENTS = 2048, 512, 128, 20
_RANGE_DECIBELS = 80
_FRAMES_AT_ONCE = 256

Matrix = NDArray[np.floating]
Cell = tuple[int, int]


def cepstra(samples: NDArray[np.float32]) -> Matrix:
    """A row of coefficients for each frame. Each column is scaled to a peak of 1."""
    frames = sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)[::_HOP]
    taper = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)
    energy = np.empty((len(frames), _BANDS), np.float32)
    for start in range(0, len(frames), _FRAMES_AT_ONCE):
        batch = slice(start, start + _FRAMES_AT_ONCE)
        spectrum = np.fft.rfft(frames[batch] * taper)
        energy[batch] = (spectrum.real**2 + spectrum.imag**2) @ _mel_filters()
    decibels = 10 * np.log10(np.maximum(energy, 1e-10))
    decibels = np.maximum(decibels, decibels.max() - _RANGE_DECIBELS)
    coefficients = decibels @ cosine_basis(_COEFFICIENTS, _BANDS).T
    scaled: Matrix = coefficients / np.maximum(np.abs(coefficients).max(axis=0), 1e-6)
    return scaled


@cache
def _mel_filters() -> Matrix:
    """Triangles of equal area on Slaney's scale: linear up to 1 kHz (15 mel) and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, _BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    triangles = [
        np.interp(bins, corners, (0, 2 / np.ptp(corners), 0)) for corners in sliding_window_view(edges, 3)
    ]
    return np.array(triangles, np.float32).T


def mean_distance(first: Matrix, second: Matrix) -> float:
    """The mean cosine distance of rows that correspond, when either may be stretched in time."""
    total, path = _align(first, second)
    return max(0.0, total / len(path))


def _align(first: Matrix, second: Matrix) -> tuple[float, list[Cell]]:
    """Salvador and Chan's FastDTW, radius 1: align at half the rate, then search only near that path."""
    rows, columns = len(first), len(second)
    if min(rows, columns) < 3:
        return _cheapest_path(first, second, np.zeros(rows, int), np.full(rows, columns))
    halves = ((each[:-1:2] + each[1::2]) / 2 for each in (first, second))
    coarse = np.array(_align(*halves)[1])
    half_rows = np.arange(rows) // 2
    first_near = np.searchsorted(coarse[:, 0], half_rows - 1)
    last_near = np.searchsorted(coarse[:, 0], half_rows + 1, side="right") - 1
    starts, ends = 2 * coarse[first_near, 1] - 2, 2 * coarse[last_near, 1] + 4
    return _cheapest_path(first, second, starts.clip(min=0), ends.clip(max=columns))


def _cheapest_path(
    first: Matrix, second: Matrix, starts: NDArray[np.int_], ends: NDArray[np.int_]
) -> tuple[float, list[Cell]]:
    """Return the cost and cells of the cheapest path between the corners, within each row's columns."""
    ours, theirs = (
        each / np.linalg.norm(each, axis=1, keepdims=True).clip(1e-12) for each in (first, second)
    )
    # For each row: its start, and the totals of its columns, beginning one column before the start.
    table: list[tuple[int, list[float]]] = []
    above_start, above = 0, [0.0]
    for row, start, end in zip(ours, starts.tolist(), ends.tolist(), strict=True):
        earlier = above[start - above_start :]
        earlier += [inf] * (end - start + 1 - len(earlier))
        total, totals = inf, [inf]
        for likeness, diagonal, up in zip(
            (theirs[start:end] @ row).tolist(), earlier, earlier[1:], strict=False
        ):
            total = min(up, total, diagonal) + 1 - likeness
            totals.append(total)
        table.append((start, totals))
        above_start, above = start, totals

    def total_at(cell: Cell) -> float:
        start, totals = table[cell[0]]
        index = cell[1] - start + 1
        return totals[index] if cell[0] >= 0 and 0 <= index < len(totals) else inf

    path = [(len(first) - 1, len(second) - 1)]
    while path[-1] != (0, 0):
        row, column = path[-1]
        path.append(min((row - 1, column), (row, column - 1), (row - 1, column - 1), key=total_at))
    return above[-1], path[::-1]
