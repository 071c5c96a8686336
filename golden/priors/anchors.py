"""Section 3.2.1: real anchors, where the target's curves meet the hole, and virtual ones inside it."""

from dataclasses import dataclass

import numpy as np

from prism.common.compiled import helper, kernel
from prism.golden.priors.curves import EdgePoints
from prism.golden.priors.planes import Planes, to_finest
from prism.golden.priors.window import Window, lookup

RIM = 5.0  # a curve this near the blind region meets it
TAIL = 40.0  # how far behind an anchor its edge is followed
MIN_TAIL = 5
MAX_ANCHORS = 400  # of the longest curves; linking compares every pair
CORRIDOR = 1.5  # half the width of the strip in which it is followed
SWEEP = np.radians(np.arange(-20, 21, 2))  # the strip's directions, about the anchor's own
COSINES, SINES = np.cos(SWEEP), np.sin(SWEEP)
PARALLEL = np.cos(np.radians(25))
PERIODS = 4  # the strongest of each plane make virtual anchors
REPEAT_RADIUS = 1.5
SEEN_REPEATS = 2  # times that an edge must already have recurred
MAX_REPEATS = 4
MAX_PERIOD, REACH = 64.0, 32.0  # on level 0; a lattice is trusted this far past its first hidden repeat


@dataclass(frozen=True)
class Anchors:
    points: EdgePoints
    headings: np.ndarray  # (n, 2) unit tangents, into the hole
    lengths: np.ndarray  # edge pixels in line behind each
    contrasts: np.ndarray  # their mean gradient


@kernel
def _tail(
    places: np.ndarray, normals: np.ndarray, tip: np.ndarray, heading: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    """The indices of the straight run of edge behind a tip. It may have gaps, since other edges cross it."""
    alike, support = [], np.zeros(len(SWEEP))
    for point in range(len(places)):
        y, x = tip[0] - places[point, 0], tip[1] - places[point, 1]
        if y * y + x * x <= TAIL**2:
            aside, behind = y * normal[0] + x * normal[1], y * heading[0] + x * heading[1]
            if behind >= 0 and normals[point, 0] * normal[0] + normals[point, 1] * normal[1] > PARALLEL:
                alike.append((point, aside, behind))
                for turn in range(len(SWEEP)):
                    support[turn] += max(CORRIDOR**2 - _across(aside, behind, turn) ** 2, 0)
    best = support.argmax()
    return np.array([point for point, aside, behind in alike if _across(aside, behind, best) < CORRIDOR])


@helper
def _across(aside: float, behind: float, turn: int) -> float:
    return abs(aside * COSINES[turn] + behind * SINES[turn])


def real_anchors(edges: EdgePoints, window: Window) -> Anchors:
    """a_val: one for each place where a curve of the target runs into the hole."""
    distance = window.distance[tuple(edges.places.T)]
    at_rim = np.flatnonzero(distance <= RIM)
    rim = edges[at_rim[np.argsort(distance[at_rim], kind="stable")]]
    tips = rim.places[np.unique(rim.curve, return_index=True)[1]]
    normals = np.column_stack([np.bincount(rim.curve, axis) for axis in rim.normals.T])
    normals = normals / (np.hypot(*normals.T)[:, None] + 1e-9)
    headings = normals[:, ::-1] * [[[1, -1]], [[-1, 1]]]
    ahead = tips[:, None] + np.arange(1, 2 * RIM)[:, None] * headings[:, :, None]
    entering = np.argwhere(lookup(window.blind, ahead).any(-1))
    longest = np.argsort(-np.bincount(rim.curve)[entering[:, 1]], kind="stable")[:MAX_ANCHORS]
    ways, chosen = entering[longest].T
    tips, normals, headings = tips[chosen].astype(float), normals[chosen], headings[ways, chosen]
    tails = [_tail(*edges.floats, *anchor) for anchor in zip(tips, headings, normals, strict=True)]
    lengths = np.array([len(tail) for tail in tails], int)
    owner = np.repeat(np.arange(len(tails)), lengths)
    y, x = edges.places[np.concatenate([owner[:0], *tails])].T

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(owner, values, len(tails)) / np.maximum(lengths, 1)

    # Places give the direction of a long edge far better than gradients do: take their principal axis.
    dy, dx = y - mean(y)[owner], x - mean(x)[owner]
    angle = np.arctan2(2 * mean(dy * dx), mean(dx * dx - dy * dy)) / 2
    axes = np.column_stack([np.sin(angle), np.cos(angle)])
    axes *= np.copysign(1, (axes * headings).sum(1, keepdims=True))
    kept, contrasts = lengths >= MIN_TAIL, mean(window.target.magnitude[y, x])
    return Anchors(EdgePoints(tips, normals)[kept], axes[kept], lengths[kept], contrasts[kept])


def virtual_anchors(edges: EdgePoints, window: Window, planes: Planes) -> EdgePoints:
    """a_vir: edge points that recur at a plane's period up to the hole, carried on into it."""
    places, normals = [np.empty((0, 2))], [np.empty((0, 2))]
    close = edges[window.distance[*edges.places.T] <= MAX_PERIOD / 2**window.level]
    for index, plane in enumerate(planes):
        on_plane = close[lookup(planes.likeliest == index, to_finest(close.places, window.level))]
        for vector in [*plane.regularity[:PERIODS], *-plane.regularity[:PERIODS]]:
            ahead = plane.translate(on_plane.places, vector, window.level)
            # An edge that runs along the period recurs trivially.
            across = np.abs(((ahead - on_plane.places) * on_plane.normals).sum(1)) >= 3
            last = on_plane[lookup(window.blind, ahead) & across]
            for step in range(1, SEEN_REPEATS + 1):
                if len(last):
                    earlier = EdgePoints(
                        plane.translate(last.places, -step * vector, window.level), last.normals
                    )
                    match = earlier.counterparts(edges, REPEAT_RADIUS)
                    last = last[(match >= 0) & ((edges.normals[match] * last.normals).sum(1) > 0)]
            steps = np.arange(1, MAX_REPEATS + 1)[:, None]
            later = plane.translate(last.places[:, None], steps * vector, window.level)
            trusted = np.linalg.norm(later - later[:, :1], axis=2) * 2**window.level <= REACH
            hidden = np.logical_and.accumulate(lookup(window.blind, later) & trusted, axis=1)
            places.append(later[hidden])
            normals.append(last.normals[np.nonzero(hidden)[0]])
    return EdgePoints(np.concatenate(places), np.concatenate(normals))
