"""The part of the target that can be predicted, which the engine then need not find by search.

The host takes it from the known pixels before a run, and adds it to the fill afterwards.
"""

import numpy as np

from prism.golden.priors.window import blur

FOCUS = 15.0  # the fit listens to the known pixels within about this of the hole
GRAIN = 3.0  # and to detail finer than this, so that two unrelated slow drifts do not pass for a relation
RIDGE = 3.0  # square units
LIMIT = 200  # units, beyond which a hot object is no evidence
FINE = 1.5  # the reference's finest detail, and so its noise, gets a gain of its own
KNOTS, KNOT_SMOOTHING = (-40, 0, 40), 0.8  # where the tone curve may bend
LABEL_SMOOTHING = 1.5


def from_reference(value: np.ndarray, known: np.ndarray, guide: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """The guide through the tone curve and filter that best give the target's detail around the hole."""
    coarse, coverage = blur(guide, FINE), blur(known, GRAIN)
    terms = [coarse, guide - coarse, *(blur(np.abs(guide - knot), KNOT_SMOOTHING) / 2 for knot in KNOTS)]
    weight = blur(hole, FOCUS) * known
    heard = weight > 0.02 * weight.max()

    def detail(plane: np.ndarray) -> np.ndarray:
        return plane[heard] - blur(plane * known, GRAIN)[heard] / coverage[heard]

    design = np.array([detail(term) for term in terms])
    weighted = design * (weight[heard] / weight[heard].sum(dtype=float))
    normal = weighted @ design.T + RIDGE * np.eye(len(terms))
    gains = np.linalg.solve(normal, weighted @ detail(np.clip(value, -LIMIT, LIMIT)))
    trend = np.einsum("k,kyx->yx", gains.astype(np.float32), terms)
    return trend - trend.mean()


def from_labels(value: np.ndarray, known: np.ndarray, posterior: np.ndarray) -> np.ndarray:
    """Each pixel's expected value, from Pr(l | p) and the mean of each label's known pixels."""
    members = posterior.reshape(len(posterior), -1)
    sums, sizes = (
        np.einsum("ln,n->l", members, (plane * known).astype(np.float32).ravel())
        for plane in (np.clip(value, -LIMIT, LIMIT), 1)
    )
    return blur(np.einsum("l,lyx->yx", sums / (sizes + 1), posterior), LABEL_SMOOTHING)
