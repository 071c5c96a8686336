"""From the priors of a window to what the search takes of them on each level."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prism.common.constants import GAMMA, LABEL_SAMPLES, LABELS, LATTICE_VECTORS, SKELETON
from prism.common.level import Level
from prism.common.settings import Settings
from prism.golden.guidance import Guidance
from prism.golden.orientation import Orientation
from prism.golden.patches import whole_patches
from prism.golden.priors.analysis import Priors
from prism.golden.priors.lines import Line, followers
from prism.golden.priors.planes import Planes
from prism.golden.priors.window import distance_to, grow

LONGEST_OFFSET = 255
ON_SKELETON, OFF_SKELETON = 0.9, 0.05  # Pr(skeleton), where it runs and elsewhere
LEAST_PROBABILITY = 1e-6
PUBLISHED_SAMPLES = 1024  # the paper draws from all of a label's pixels, with no table to fit them in


class Maps(NamedTuple):
    """One level's priors for every pixel, which serve the window in any orientation."""

    labels: np.ndarray
    posterior: np.ndarray  # (L, h, w), of the texture labels alone
    on_edge: np.ndarray  # Pr(skeleton)
    doubt: np.ndarray
    line: np.ndarray
    normals: np.ndarray
    lattice: np.ndarray
    planes: Planes


def maps_of(priors: Priors, lines: list[Line]) -> list[Maps]:
    maps = []
    for index, found in enumerate(priors.levels):
        skeleton = grow(found.skeleton, 1)  # sites are two pixels apart
        on_edge = np.where(skeleton, ON_SKELETON, OFF_SKELETON * skeleton.any()).astype(np.float32)
        labels = np.where(skeleton, SKELETON, found.labels)
        doubt = _surprise(np.where(skeleton, on_edge, found.posterior.max(0) * (1 - on_edge)))
        lattice = priors.planes.lattice_offsets(index)
        lattice = np.resize(lattice[np.abs(lattice).max(1) <= LONGEST_OFFSET], (LATTICE_VECTORS, 2))
        line, normals = followers(lines, labels.shape, index)
        maps.append(Maps(labels, found.posterior, on_edge, doubt, line, normals, lattice, priors.planes))
    return maps


def guidance(
    maps: Sequence[Maps], levels: Sequence[Level], flags: np.ndarray, turn: Orientation, settings: Settings
) -> list[Guidance]:
    """For a job with these levels and flags, which lies in this orientation to the maps."""
    good, result = flags == 0, []
    count = PUBLISHED_SAMPLES if settings.as_published else LABEL_SAMPLES
    for index, (found, level) in enumerate(zip(maps, levels, strict=True)):
        rows, columns = (
            np.clip(2 * (first + np.arange(sites)) + 1, 0, side - 1)
            for first, sites, side in zip(level.corner, level.box, level.shape, strict=True)
        )
        pixels = turn.places(found.labels.shape, rows, columns)
        labels, depth = turn.planes(found.labels), distance_to(~level.hole)[rows][:, columns].clip(max=1e6)
        result.append(
            Guidance(
                nearness=1 / (1 + (depth * 2**index / GAMMA) ** 2),
                lattice=turn.vectors(found.lattice),
                labels=labels,
                doubt=turn.planes(found.doubt),
                penalty=_penalty(found, pixels),
                samples=_samples(labels, whole_patches(good), count),
                line=found.line.take(pixels),
                normals=turn.vectors(found.normals),
                planes=found.planes,
            )
        )
        good = np.pad(good, [(0, side % 2) for side in good.shape])
        good = good[::2, ::2] & good[1::2, ::2] & good[::2, 1::2] & good[1::2, 1::2]
    return result


def _penalty(found: Maps, pixels: np.ndarray) -> np.ndarray:
    """−log Pr(l | p) of these pixels, with the labels on a new last axis."""
    posterior, count = np.zeros((LABELS, *pixels.shape), np.float32), len(found.posterior)
    posterior[SKELETON] = found.on_edge.take(pixels)
    posterior[:count] = found.posterior.reshape(count, -1).take(pixels, 1) * (1 - posterior[SKELETON])
    return np.ascontiguousarray(np.moveaxis(_surprise(posterior), 0, -1))


def _surprise(probability: np.ndarray) -> np.ndarray:
    return -np.log(probability.clip(LEAST_PROBABILITY, 1))


def _samples(labels: np.ndarray, usable: np.ndarray, count: int) -> np.ndarray:
    """For each label, so many of its usable sources, evenly spread. A label with none gets the corner."""
    sources = np.flatnonzero(usable)
    own = labels.ravel()[sources]
    sizes, by_label = np.bincount(own, minlength=LABELS), np.append(sources[own.argsort(kind="stable")], 0)
    chosen = (sizes.cumsum() - sizes)[:, None] + (2 * np.arange(count) + 1) * sizes[:, None] // (2 * count)
    return np.stack(np.divmod(by_label[chosen] * (sizes[:, None] > 0), labels.shape[1]), -1)
