"""Section 3.2.2: the labels' posterior in the hole, by extension and by Eq 3 and 4."""

import numpy as np

from prism.common.masks import box_around, places_of
from prism.golden.priors.labels import BOTH, REFERENCE, TARGET, Textures, softmax
from prism.golden.priors.smoothing import smooth
from prism.golden.priors.window import Window, distance_to, grow, nearest

RIM = 2  # known pixels this near the hole lend it their labels
REACH = 0.35  # the extension's decay length, over the hole's depth
GUIDE_STEP = 0.1  # a step in the reference's radiation, in bandwidths, that halves a link
EVIDENCE = 0.4  # the power to which Eq 3's likelihood weighs on an extended label
DOUBT = 0.1  # the share of an extended posterior that is left to Eq 3
KINDRED = 0.5  # labels whose predictions differ by this many standard deviations can be exchanged
ENCLOSED = 1e-9  # a pixel that less than this reaches is cut off


def transition(textures: Textures, features: np.ndarray) -> np.ndarray:
    """T(l_mw ← l_sw; p) as (L, L, n): how well two labels' predictions of the target's feature agree."""
    covariances = textures.covariances
    cross = covariances[:, TARGET, REFERENCE]
    gains = cross @ np.linalg.inv(covariances[:, REFERENCE, REFERENCE])
    means = textures.means[..., None]
    predictions = (means[:, TARGET] + gains @ (features[REFERENCE] - means[:, REFERENCE])).astype(np.float32)
    # Distances are in units of what the reference leaves unexplained, over all labels.
    residual = np.tensordot(textures.shares, covariances[:, TARGET, TARGET] - gains @ cross.swapaxes(1, 2), 1)
    whitened = np.linalg.inv(np.linalg.cholesky(residual)).astype(np.float32) @ predictions
    first, second = whitened.swapaxes(0, 1) / KINDRED
    return softmax(-((first[:, None] - first) ** 2 + (second[:, None] - second) ** 2) / 2)


def cross_band_posterior(textures: Textures, features: np.ndarray) -> np.ndarray:
    """Eq 4 as (L, n), from the reference's part of features (4, n)."""
    posterior = textures.posterior(features, REFERENCE)
    for start in range(0, features.shape[1], 1024):  # in pieces, since T holds L² numbers a pixel
        piece = np.s_[:, start : start + 1024]
        posterior[piece] = np.einsum("mkn,kn->mn", transition(textures, features[piece]), posterior[piece])
    return posterior


def extend(
    posterior: np.ndarray, known: np.ndarray, hole: np.ndarray, skeleton: np.ndarray, guide: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rim's posteriors, diffused within the skeleton's regions, and the pixels that they reach.

    Diffusion also slows at steps of `guide`. It is zero in a region that touches no known pixel.
    """
    around = grow(hole, RIM)
    free, lenders = around & ~skeleton, around & known & ~skeleton
    if not lenders.any():
        return np.zeros_like(posterior), np.zeros_like(hole)
    stiffness = np.float32((REACH * distance_to(known)[hole].max()) ** 2 + 1)

    def links(free: np.ndarray, guide: np.ndarray) -> np.ndarray:
        return stiffness * (free[1:] & free[:-1]) / (1 + (np.diff(guide, axis=0) / GUIDE_STEP) ** 2)

    # The floor keeps subnormal numbers, which are slow, out of the solver.
    lent = smooth(posterior * lenders + np.float32(1e-20), links(free, guide), links(free.T, guide.T).T, 3)
    # A pixel of the skeleton belongs with the nearest region.
    own, closest = nearest(free, ~free & hole)
    lent[:, *own] = lent[:, *closest]
    arrived = lent.sum(0)
    return lent / arrived, hole & (arrived > ENCLOSED)


def label_posterior(
    window: Window, features: np.ndarray, textures: Textures, guided: np.ndarray, skeleton: np.ndarray
) -> np.ndarray:
    """Pr(l | p) as (L, h, w), everywhere. `guided` marks the pixels whose reference features count."""
    known, hole = window.target.known, window.hole
    shares = textures.shares.astype(np.float32)[:, None]
    posterior = textures.posterior(features.reshape(4, -1), BOTH).reshape(-1, *hole.shape)
    y, x = places_of(~guided).T
    posterior[:, y, x] = np.where(known[y, x], textures.posterior(features[:, y, x], TARGET), shares)
    enclosed = ~known & guided
    if hole.any():
        box = box_around(hole, RIM)
        inside, guide = posterior[:, *box], features[REFERENCE][0][box] * guided.any()
        extended, reached = extend(inside, known[box], hole[box], skeleton[box], guide)
        evidence = textures.posterior(features[:, *box].reshape(4, -1), REFERENCE)
        evidence[:, ~guided[box].ravel()] = shares
        odds = extended.reshape(evidence.shape) * (evidence / shares + 0.01) ** EVIDENCE + np.float32(1e-30)
        blend = odds * ((1 - DOUBT) / odds.sum(0)) + DOUBT * evidence
        np.copyto(inside, blend.reshape(inside.shape), where=reached)
        enclosed[box] &= ~reached
    y, x = places_of(enclosed).T
    posterior[:, y, x] = cross_band_posterior(textures, features[:, y, x])
    return posterior
