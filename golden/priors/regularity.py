"""Section 3.1.1: SIFT matches within a plane, and the periods at which their displacements gather."""

from dataclasses import replace

import cv2
import numpy as np

from prism.golden.priors.mean_shift import evenly, mean_shift, squared_distances
from prism.golden.priors.planes import Plane, project
from prism.golden.priors.window import Band

MATCH_DISTANCE = 0.15  # squared, between unit descriptors
JOINT_PROBABILITY = 0.5  # τ_p
BANDWIDTH = 10.0
MIN_MEMBERS = 10
MAX_FEATURES, NEIGHBOURS, MAX_MATCHES, SEEDS = 800, 4, 1500, 150
MIN_PERIOD = 4.0
CORE = 1.5  # true repeats agree to this many pixels


def feature_matches(band: Band) -> np.ndarray:
    """Pairs of places (n, 2, 2) in one band that look alike, each pair once."""
    if not band.interior.any():
        return np.empty((0, 2, 2))
    sift = cv2.SIFT.create(MAX_FEATURES)
    features, descriptors = sift.detectAndCompute(band.picture, band.interior.astype(np.uint8))
    if len(features) <= NEIGHBOURS:
        return np.empty((0, 2, 2))
    # OpenCV keeps every feature that ties with the weakest, and a perfect lattice has thousands.
    chosen = evenly(np.arange(len(features)), MAX_FEATURES)
    places = np.array([features[index].pt[::-1] for index in chosen])
    unit = descriptors[chosen] / (np.linalg.norm(descriptors[chosen], axis=1, keepdims=True) + 1e-9)
    apart = np.sqrt(squared_distances(places, places))
    distances = np.where(apart < MIN_PERIOD, np.inf, 2 - 2 * unit @ unit.T)
    # Among equally good matches the nearest win, so that a period outvotes its multiples.
    ranks = np.where(distances < MATCH_DISTANCE, distances + 1e-3 * apart, np.inf)
    others = np.argpartition(ranks, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    pairs = np.column_stack([np.arange(len(places)).repeat(NEIGHBOURS), others.ravel()])
    pairs = pairs[np.isfinite(ranks[tuple(pairs.T)])]
    # A place with several orientations is several features, but one witness.
    places, place_of = np.unique(places, axis=0, return_inverse=True)
    return places[np.unique(np.sort(place_of.ravel()[pairs], axis=1), axis=0)]


def matches_within(plane: Plane, matches: np.ndarray) -> np.ndarray:
    """The matches whose two ends lie on the plane with a joint probability above τ_p."""
    pixels = np.clip(np.rint(matches).astype(int), 0, np.array(plane.probability.shape) - 1)
    return matches[plane.probability[pixels[..., 0], pixels[..., 1]].prod(1) > JOINT_PROBABILITY]


def regularity_vectors(displacements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The modes (n, 2) of displacements, one sign of each, strongest first, and the matches at each."""
    if len(displacements) < MIN_MEMBERS:
        return np.empty((0, 2)), np.empty(0)
    displacements = evenly(displacements, MAX_MATCHES)
    signed = np.concatenate([displacements, -displacements])
    reached = mean_shift(signed, BANDWIDTH, SEEDS)[1]
    periods = []
    for mode in np.flatnonzero(np.bincount(reached) >= MIN_MEMBERS):
        # A mean over 10 pixels blends neighbouring periods with strays, so take the mode's densest spot.
        members = signed[reached == mode]
        spots = evenly(members, SEEDS)
        core = squared_distances(spots, signed) <= CORE**2
        densest = core[core.sum(1).argmax()]
        if densest.sum() >= MIN_MEMBERS:
            periods.append((int(densest.sum()), signed[densest].mean(0)))
    vectors: list[np.ndarray] = []
    support = []
    for count, vector in sorted(periods, key=lambda period: -period[0]):
        if not vectors or np.linalg.norm([vectors - vector, vectors + vector], axis=2).min() > 2 * CORE:
            vectors.append(vector * np.sign(vector[np.abs(vector).argmax()]))
            support.append(count)
    return np.reshape(vectors, (-1, 2)), np.array(support, float)


def with_regularity(plane: Plane, matches: np.ndarray) -> Plane:
    rectified = project(plane.homography, matches_within(plane, matches))
    vectors, support = regularity_vectors(rectified[:, 1] - rectified[:, 0])
    return replace(plane, regularity=vectors, support=support)
