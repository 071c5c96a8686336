"""Section 3.1.3: texture labels by mean shift on both bands' features (Eq 2), and their statistics."""

from dataclasses import dataclass

import numpy as np

from prism.common.compiled import kernel
from prism.golden.priors.mean_shift import evenly, mean_shift
from prism.golden.priors.total_variation import band_features
from prism.golden.priors.window import Window

MAX_LABELS = 15
TARGET, REFERENCE, BOTH = slice(0, 2), slice(2, 4), slice(0, 4)  # parts of the joint feature
# The change in (A, T) of the target and of the reference that counts as one bandwidth
BANDWIDTHS = np.array([12, 6, 24, 8], np.float32)
SAMPLES, SEEDS = 1200, 100
MIN_SHARE = 0.005  # of the samples, for a label
MIN_VARIANCE = 0.25**2  # in squared bandwidths


@dataclass(frozen=True)
class Textures:
    """Each label's Gaussian over the joint feature, which is measured in bandwidths."""

    shares: np.ndarray  # π (L,)
    means: np.ndarray  # μ (L, 4)
    covariances: np.ndarray  # Σ (L, 4, 4)

    def posterior(self, features: np.ndarray, seen: slice) -> np.ndarray:
        """Pr(l | e) as (L, n), from the part `seen` of features (4, n). For the reference's, this is Eq 3."""
        features, means = features[seen], self.means[:, seen]
        covariances = self.covariances[:, seen, seen]
        roots = np.linalg.cholesky(covariances)
        constants = np.log(self.shares) - np.log(roots.diagonal(axis1=1, axis2=2)).sum(1)
        operands = features, means, np.linalg.inv(roots), constants
        return softmax(_exponents(*(np.ascontiguousarray(each, np.float32) for each in operands)))


@kernel
def _exponents(
    features: np.ndarray, means: np.ndarray, whitening: np.ndarray, constants: np.ndarray
) -> np.ndarray:
    """For each label and pixel, the constant less half the squared length of whitening × (feature − mean)."""
    size, count = features.shape
    exponents, white = np.empty((len(means), count), np.float32), np.empty(count, np.float32)
    for label in range(len(means)):
        exponents[label] = constants[label]
        for row in range(size):
            white[:] = 0
            for axis in range(row + 1):  # the matrix is triangular
                gain, mean = whitening[label, row, axis], means[label, axis]
                for pixel in range(count):
                    white[pixel] += gain * (features[axis, pixel] - mean)
            for pixel in range(count):
                exponents[label, pixel] -= np.float32(0.5) * white[pixel] * white[pixel]
    return exponents


def softmax(exponents: np.ndarray) -> np.ndarray:
    """In place, over the first axis. The floor keeps logarithms finite and subnormal numbers away."""
    exponents -= exponents.max(0)
    odds = np.exp(exponents.clip(-20, 0, out=exponents), out=exponents)
    odds /= odds.sum(0)
    return odds


def joint_features(window: Window) -> np.ndarray:
    """e (4, h, w): radiation and texture of the target, then of the reference, in bandwidths."""
    features = np.zeros((4, *window.hole.shape), np.float32)
    for part, band in ((TARGET, window.target), (REFERENCE, window.reference)):
        if band.known.any():
            features[part] = band_features(band)
    return features / BANDWIDTHS[:, None, None]


def cluster(features: np.ndarray, known: np.ndarray) -> Textures:
    """Eq 2 on a sample of the known pixels. Labels are numbered from the commonest."""
    samples = features.reshape(4, -1)[:, evenly(np.flatnonzero(known), SAMPLES)].T.astype(float)
    modes, reached = mean_shift(samples, 1.0, SEEDS)
    sizes = np.bincount(reached, minlength=len(modes))
    kept = np.argsort(-sizes, kind="stable")[:MAX_LABELS]
    kept = kept[sizes[kept] >= max(MIN_SHARE * len(samples), 1)]
    # A mode that is too rare to keep joins the nearest kept one.
    label = np.linalg.norm(modes[:, None] - modes[kept], axis=2).argmin(1)[reached]
    groups = [samples[label == index] for index in range(len(kept))]
    return Textures(
        np.bincount(label) / len(label),
        np.array([group.mean(0) for group in groups]),
        np.array([np.cov(group.T, bias=True) + MIN_VARIANCE * np.eye(4) for group in groups]),
    )
