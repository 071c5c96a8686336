"""Section 3.2.1: the skeleton of one level, from its anchors, the reference and the coarser level."""

from dataclasses import dataclass

import cv2
import numpy as np

from prism.common.masks import places_of
from prism.golden.priors.anchors import REPEAT_RADIUS, RIM, Anchors, real_anchors, virtual_anchors
from prism.golden.priors.band_offset import band_offset
from prism.golden.priors.curves import EdgePoints
from prism.golden.priors.linking import Paths, link_anchors, prolong_anchors, propagate
from prism.golden.priors.mean_shift import evenly
from prism.golden.priors.neighbours import nearest_within
from prism.golden.priors.planes import Planes
from prism.golden.priors.weak_edges import NEIGHBOURHOOD
from prism.golden.priors.window import Window, grow, lookup

MATCH_RADIUS = 2.5
WITNESS = 12.0  # a reference curve is compared with the target this far from the hole
MIN_WITNESSES, MIN_AGREEMENT = 5, 0.3
FULL_AGREEMENT = 8  # matching pixels that make an anchored curve wholly reliable
VIRTUAL_CONFIDENCE = 0.5
MIN_KINSHIP = 1.4  # below this the reference shows another scene, or none
SHIFTS = np.array([(0, 0), (7, 4), (-4, 7), (-7, -4), (4, -7)])  # the last four measure chance
SNAP = 2  # a link follows the reference's curves where they come this near


@dataclass(frozen=True)
class Structure:
    skeleton: np.ndarray
    anchors: Anchors
    virtual: EdgePoints
    offset: np.ndarray  # d*
    paths: Paths  # the reference's curves that were accepted, after the offset


def anchored(curves: EdgePoints, edges: EdgePoints, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """For each point of the reference's curves: its confidence as an anchor, and whether it is refuted.

    A curve is refuted if it leaves the hole and the target shows nothing of it there.
    """
    pixels = tuple(curves.places.T)
    seen = window.target.interior[pixels]
    matched = seen & (curves.counterparts(edges, MATCH_RADIUS) >= 0)
    agreeing, witnesses = curves.along_curve(matched), curves.along_curve(seen)
    refuted = (witnesses >= MIN_WITNESSES) & (agreeing < MIN_AGREEMENT * witnesses)
    return matched * np.minimum(agreeing / FULL_AGREEMENT, 1), refuted


def kinship(curves: EdgePoints, edges: EdgePoints) -> float:
    """How many times more of the reference's points meet a target's edge than would by chance."""
    samples = curves[evenly(np.arange(len(curves)), 300)]
    hits = [np.count_nonzero(samples.moved(shift).counterparts(edges, MATCH_RADIUS) >= 0) for shift in SHIFTS]
    return float((hits[0] + 1) / (np.mean(hits[1:]) + 1))


def embed(curves: EdgePoints, coarser: Structure | None) -> np.ndarray:
    """The number of the coarser level's path on which each point lies, or -1."""
    if coarser is None:
        return np.full(len(curves), -1)
    return coarser.paths.under(EdgePoints((curves.places - 0.5) / 2, curves.normals), 1.5)


def draw(mask: np.ndarray, paths: list[np.ndarray]) -> np.ndarray:
    canvas = mask.astype(np.uint8)
    cv2.polylines(canvas, [np.rint(path[:, ::-1]).astype(np.int32) for path in paths], False, (1,))
    return canvas.astype(bool)


def snapped(paths: list[np.ndarray], curves: np.ndarray) -> list[np.ndarray]:
    """The paths, moved on to `curves` wherever those run beside them, so that no edge is drawn twice."""
    if not paths or not curves.any():
        return paths
    places, points = places_of(curves).astype(float), np.concatenate(paths)
    # The nearest to the point's own pixel, which is at most one further away
    beside = places[nearest_within(np.rint(points), places, SNAP + 1.0)]
    moved = np.where((np.hypot(*(beside - points).T) <= SNAP)[:, None], beside, points)
    return np.split(moved, np.cumsum([len(path) for path in paths[:-1]]))


def propagate_structure(
    window: Window,
    target_edges: np.ndarray,
    reference_edges: np.ndarray,
    planes: Planes,
    coarser: Structure | None,
) -> Structure:
    near = window.distance <= NEIGHBOURHOOD
    edges = EdgePoints.of(target_edges, window.target)
    anchors, virtual = real_anchors(edges, window), virtual_anchors(edges, window, planes)
    edges = edges[lookup(near, edges.places)]

    curves = EdgePoints.of(reference_edges & near, window.reference)
    offset = band_offset(edges, curves[lookup(window.target.interior, curves.places)])
    curves = curves.moved(offset)
    akin = kinship(curves[lookup(window.target.interior, curves.places)], edges) >= MIN_KINSHIP
    curves = curves[lookup(window.distance <= WITNESS, curves.places) & akin]

    seeds, refuted = anchored(curves, edges, window)
    seeds = np.maximum(seeds, VIRTUAL_CONFIDENCE * (curves.counterparts(virtual, REPEAT_RADIUS) >= 0))
    curves = curves[~refuted]
    paths = propagate(curves, seeds[~refuted], embed(curves, coarser), window.level)

    inferred = draw(paths.points.drawn(near.shape), list(paths.bridges))
    links = link_anchors(anchors, paths.under(anchors.points, MATCH_RADIUS), window)
    for lines in (prolong_anchors(anchors, curves, window), links):
        inferred = draw(inferred, snapped(lines, inferred))
    # Where the reference is dead too, the virtual anchors are all that is known of a lattice.
    inferred |= virtual.drawn(near.shape) & ~window.reference.interior
    # The inferred curves may run on through the rim, as far as the target's own edge.
    inferred &= window.blind | ((window.distance <= RIM) & ~grow(target_edges, 1)) | (window.distance <= 1.5)
    return Structure(target_edges | inferred, anchors, virtual, offset, paths)
