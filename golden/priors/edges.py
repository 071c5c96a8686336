"""Section 3.1.2: Canny's edges on the reference, and the target's threshold by Eq 1."""

import cv2
import numpy as np

from prism.golden.priors.window import SLOPE_STEPS, Band, blur, distance_to, quantile

ALPHA, BETA = 1 / 9, 0.5
STRONG_QUANTILE = 0.8
HYSTERESIS = 0.5
NOISE_GAIN = 0.17  # of the gradient's filter, on each axis
MIN_GRADIENT = 1.0
TRIALS = 2 ** np.linspace(-1, 1, 9)  # thresholds tried on the target, as multiples of its own


def canny(band: Band, threshold: float, hysteresis: float = HYSTERESIS) -> np.ndarray:
    """The ridges of the gradient that reach `threshold` somewhere, among known pixels."""
    (x, y), high = band.slopes, threshold * SLOPE_STEPS
    edges = cv2.Canny(x, y, hysteresis * high, high, L2gradient=True)
    return (edges > 0) & band.interior


def noise_floor(band: Band) -> float:
    """A gradient that the band's noise all but never reaches."""
    return max(5 * NOISE_GAIN * band.noise, MIN_GRADIENT)


def own_threshold(band: Band) -> float:
    """The threshold that a band gives itself: its strongest fifth of gradients, clear of its noise."""
    if not band.interior.any():
        return MIN_GRADIENT
    return max(quantile(band.magnitude[band.interior], STRONG_QUANTILE), noise_floor(band))


def thermal_weight(target: Band, reference: Band) -> np.ndarray:
    """ω of Eq 1: near 1 where only the target has a gradient, and 0 where the reference has as much."""
    own, other = (blur((band.magnitude / own_threshold(band)) ** 2, 1.5) for band in (target, reference))
    return np.maximum(own - other, 0) / (own + other + 1e-6)


def figure_of_merit(distances: np.ndarray, weights: np.ndarray, reference_count: int) -> float:
    """Eq 1, from d and ω of each of the target's edge pixels."""
    merit = (1 - weights) / (1 + ALPHA * distances**2) + BETA * weights
    return float(merit.sum()) / max(len(distances), reference_count, 1)


def target_threshold(target: Band, reference: Band, reference_edges: np.ndarray) -> float:
    """τ*, judged where both bands are known. With no edges to agree with, the target's own threshold."""
    shared, own = target.interior & reference.interior, own_threshold(target)
    count = int(np.count_nonzero(reference_edges & shared))
    if not count:
        return own
    distances, weights = distance_to(reference_edges), thermal_weight(target, reference)

    def merit(threshold: float) -> float:
        edges = np.flatnonzero(canny(target, threshold) & shared)
        return figure_of_merit(distances.take(edges), weights.take(edges), count)

    return float(max(np.unique(np.maximum(own * TRIALS, noise_floor(target)))[::-1], key=merit))
