"""All three layers of priors for one cluster's window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prism.common.masks import places_of
from prism.common.threads import at_once, ordered_map
from prism.golden.priors.labels import REFERENCE, Textures, cluster, joint_features
from prism.golden.priors.planes import Plane, Planes, find_planes
from prism.golden.priors.regularity import feature_matches, with_regularity
from prism.golden.priors.relabel import label_posterior
from prism.golden.priors.structure import Structure, propagate_structure
from prism.golden.priors.vanishing import line_segments, vanishing_points
from prism.golden.priors.weak_edges import edge_maps
from prism.golden.priors.window import Band, Window


@dataclass(frozen=True)
class Level:
    target_edges: np.ndarray  # (h, w) bool, as are the next two
    reference_edges: np.ndarray
    skeleton: np.ndarray  # the target's edges outside the hole, and the propagated structure inside
    labels: np.ndarray  # (h, w) uint8 below MAX_LABELS: each pixel's most probable
    posterior: np.ndarray  # (L, h, w) float32: Pr(l | p), above 0 everywhere
    structure: Structure | None  # anchors and d*; None with the edge layer off
    textures: Textures | None  # the labels' statistics; None with the texture layer off or nothing known


@dataclass(frozen=True)
class Priors:
    planes: Planes
    levels: tuple[Level, ...]  # the finest first


class Edges(NamedTuple):
    target: np.ndarray
    reference: np.ndarray
    structure: Structure | None


class Labelling(NamedTuple):
    features: np.ndarray
    textures: Textures
    guided: np.ndarray  # where the reference's features count


def spatial_layer(window: Window, centre: np.ndarray) -> Planes:
    # The geometry is the reference's, unless that band is absent or too poor to show any.
    for band in (window.reference, window.target):
        segments = line_segments(band)
        points, family = vanishing_points(segments)
        if len(points) >= 2:
            break
    matches = np.concatenate([feature_matches(band) for band in (window.target, window.reference)])
    planes = find_planes(segments, points, family, window.hole.shape)
    return Planes(
        tuple(with_regularity(plane, matches) for plane in planes), centre, segments, points, family
    )


def edge_layer(windows: Sequence[Window], planes: Planes) -> list[Edges]:
    """For each level. A level's structure builds on the coarser one's."""
    found: list[Edges] = []
    structure = None
    for window in reversed(windows):
        maps = edge_maps(window)
        structure = propagate_structure(window, *maps, planes, structure)
        found.insert(0, Edges(*maps, structure))
    return found


def texture_layer(window: Window) -> Labelling | None:
    known, guided = window.target.known, window.reference.known
    if not known.any():
        return None
    features = joint_features(window)
    if np.count_nonzero(known & guided) < np.count_nonzero(known) / 4:  # too little to learn from
        guided = np.zeros_like(guided)
        features[REFERENCE] = 0
    return Labelling(features, cluster(features, known & guided if guided.any() else known), guided)


def level_of(window: Window, edges: Edges | None, labelling: Labelling | None) -> Level:
    """Carries the labels into the hole, as far as the skeleton lets them."""
    blank = np.zeros_like(window.hole)
    target_edges, reference_edges, structure = edges or Edges(blank, blank, None)
    skeleton = structure.skeleton if structure else blank
    textures, posterior = None, np.ones((1, *blank.shape), np.float32)
    if labelling:
        textures, posterior = labelling.textures, label_posterior(window, *labelling, skeleton)
    labels = posterior.argmax(0).astype(np.uint8)
    return Level(target_edges, reference_edges, skeleton, labels, posterior, structure, textures)


def analyse(
    target: np.ndarray,
    reference: np.ndarray,
    known: np.ndarray,
    hole: np.ndarray,
    reference_known: np.ndarray,
    levels: int,
    *,
    spatial: bool = True,
    edges: bool = True,
    texture: bool = True,
) -> Priors:
    """Sections 3.1 to 3.2.2 of the paper, on one window.

    The bands are aligned to a whole pixel and centred on 0, and their 10th to 90th percentiles span
    about 80. `known` and `reference_known` mark the only pixels that are read; `hole` is the cluster.
    Level k is ⌈h / 2^k⌉ × ⌈w / 2^k⌉: a pixel is hole if any child is, and known if all are.

    A layer that is switched off gives the fronto-parallel plane alone, no edges, or a single label.
    """
    windows = [Window(Band.of(target, known), Band.of(reference, reference_known), hole)]
    while len(windows) < levels:
        windows.append(windows[-1].halved())
    centre = places_of(hole).mean(0) if hole.any() else (np.array(hole.shape) - 1) / 2
    frontal = Plane(np.eye(3), np.ones(hole.shape, np.float32))
    planes = spatial_layer(windows[0], centre) if spatial else Planes((frontal,), centre)

    structures, labellings = at_once(
        lambda: edge_layer(windows, planes) if edges else [None] * levels,
        lambda: [texture_layer(window) if texture else None for window in windows],
    )
    layers = list(zip(windows, structures, labellings, strict=True))
    return Priors(planes, tuple(ordered_map(lambda found: level_of(*found), layers)))
