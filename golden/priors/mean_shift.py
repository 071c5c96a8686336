"""Mean shift with a flat kernel, for regularity vectors and texture labels.

scikit-learn's moves one seed at a time, and one call of it outlasts the whole analysis.
"""

import numpy as np

from prism.common.compiled import kernel

MAX_STEPS = 20


def evenly(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` items from all along the array, at golden-ratio steps, which no period locks on to."""
    if len(items) <= count:
        return items
    return items[(np.arange(count) * (5**0.5 - 1) / 2 % 1 * len(items)).astype(int)]


def mean_shift(points: np.ndarray, bandwidth: float, seeds: int) -> tuple[np.ndarray, np.ndarray]:
    """The modes of points (n, d), densest first, and the index of the mode that each point reaches.

    Only `seeds` of the points are moved. Every other follows the seed that starts nearest to it.
    """
    starts, axes = evenly(points, seeds), np.ascontiguousarray(points.T, float)
    ends, density, moving = starts.astype(float), np.zeros(len(starts)), np.arange(len(starts))
    for _ in range(MAX_STEPS):
        before = ends[moving]
        ends[moving], density[moving] = _means_around(before, axes, bandwidth)
        steps = np.abs(ends[moving] - before).max(1)
        if steps.max() < 0.01 * bandwidth:
            break
        moving = moving[steps > 0]
    ranked = ends[np.argsort(-density, kind="stable")]
    together = squared_distances(ranked, ranked) <= bandwidth**2
    distinct = np.ones(len(ranked), bool)
    for index in range(len(ranked)):
        if distinct[index]:
            distinct[index + 1 :] &= ~together[index, index + 1 :]
    modes = ranked[distinct]
    return modes, squared_distances(ends, modes).argmin(1)[squared_distances(points, starts).argmin(1)]


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return _to_axes(np.ascontiguousarray(points, float), np.ascontiguousarray(others.T, float))


@kernel
def _to_axes(points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The squared distances (m, n) from points (m, d) to those whose coordinates are ``axes`` (d, n)."""
    squared = np.zeros((len(points), axes.shape[1]))
    for point in range(len(points)):
        for axis in range(len(axes)):
            here = points[point, axis]
            for other in range(axes.shape[1]):
                squared[point, other] += (axes[axis, other] - here) ** 2
    return squared


@kernel
def _means_around(centres: np.ndarray, axes: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the number of the points within ``radius`` of each centre."""
    means, counts = np.zeros(centres.shape), np.zeros(len(centres))
    for centre in range(len(centres)):
        near, count = _to_axes(centres[centre : centre + 1], axes)[0], 0.0
        for point in range(len(near)):
            near[point] = near[point] <= radius**2
            count += near[point]
        for axis in range(len(axes)):
            total = 0.0
            for point in range(len(near)):
                total += near[point] * axes[axis, point]
            means[centre, axis], counts[centre] = total / count, count
    return means, counts
