"""One pass of the search in integers."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from prism.common import draws
from prism.common.candidates import Origin, slots
from prism.common.compiled import helper, kernel, place
from prism.common.constants import LABEL_SAMPLES, LATTICE_VECTORS, NEIGHBOURS
from prism.common.layer import BLIND, HOLE, VOID, Layer
from prism.common.level import HALF
from prism.common.schedule import Step
from prism.common.settings import Settings
from prism.fixed_point import cost, tables
from prism.fixed_point.formats import SECOND_LABEL_BITS, Formats, formats, proximity_weight
from prism.golden.patches import usable_sources

draw, below = helper(draws.draw), helper(draws.below)
NO_MATCH = 1 << 62
FIELD, ANYWHERE, LABEL = int(Origin.FIELD), int(Origin.ANYWHERE), int(Origin.LABEL)

Place = tuple[int, int]  # a site's row and column in the field


class Sources(NamedTuple):
    """What the search gathers once for each level."""

    usable: np.ndarray
    target: cost.Band
    reference: cost.Band


def search(layers: Sequence[Layer], step: Step, settings: Settings) -> None:
    layer, f = layers[step.level], formats(settings)
    samples = cost.match_samples(layer.value, f.guide_shift, f)
    if layer.sources is None:
        present, seen = ((layer.flags & flag == 0).astype(np.int16) for flag in (VOID, BLIND))
        trust = np.where(layer.flags & HOLE, present, present << f.estimate_shift)
        reference = cost.Band(cost.match_samples(layer.guide, 0, f), seen, seen)
        layer.sources = Sources(usable_sources(layer), cost.Band(samples, present, trust), reference)
    usable, target, reference = layer.sources
    _search(
        layer.offsets, layer.level.sites, layer.level.corner, usable, target._replace(samples=samples),
        reference, layer.priors or tables.NO_TABLES, _slot_table(settings), step.key, step.jump,
        proximity_weight(settings, step.level), f,
    )  # fmt: skip


@cache
def _slot_table(settings: Settings) -> np.ndarray:
    return np.array(slots(settings), np.int64)


@kernel
def _search(
    offsets: np.ndarray, sites: np.ndarray, corner: tuple[int, int], usable: np.ndarray,
    target: cost.Band, reference: cost.Band, priors: tables.Tables, slot_table: np.ndarray,
    key: int, jump: int, proximity: int, f: Formats,
) -> None:  # fmt: skip
    height, width = usable.shape
    offers, tried = np.zeros((len(slot_table), 2), np.int64), np.zeros(len(slot_table), np.int64)
    neighbours = offers[1 : 1 + len(NEIGHBOURS)]
    for colour in range(2):
        for site in range(len(sites)):
            i, j = sites[site, 0], sites[site, 1]
            if (i + j) & 1 != colour:
                continue
            y, x, at, count = 2 * i + 1, 2 * j + 1, (i - corner[0], j - corner[1]), 0
            for slot in range(len(slot_table)):
                origin, radius = slot_table[slot, 0], slot_table[slot, 3]
                bits = draw(key, i, j, slot) if radius or origin != FIELD else 0
                if origin == FIELD:
                    dy, dx = _offset_at(offsets, at, jump * slot_table[slot, 1], jump * slot_table[slot, 2])
                    dy += below(bits, 2 * radius + 1) - radius
                    dx += below(bits >> 16, 2 * radius + 1) - radius
                elif origin == ANYWHERE:
                    dy = HALF + below(bits, max(height - 2 * HALF, 0)) - y
                    dx = HALF + below(bits >> 16, max(width - 2 * HALF, 0)) - x
                elif origin == LABEL:
                    label, sample = _draw_label(priors.sites, at, bits >> 16), bits % LABEL_SAMPLES
                    dy, dx = priors.samples[label, sample, 0] - y, priors.samples[label, sample, 1] - x
                else:
                    vector = bits % LATTICE_VECTORS
                    dy, dx = priors.lattice[vector, 0], priors.lattice[vector, 1]
                offers[slot, 0], offers[slot, 1], tried[count] = dy, dx, slot
                # The border is never usable, and a copy of the site's own match could only tie with it.
                allowed = usable[place(min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1))]
                count += allowed & ((slot == 0) | (dy != offers[0, 0]) | (dx != offers[0, 1]))

            own_target, own_reference = cost.hold(target, y, x), cost.hold(reference, y, x)
            least, best = NO_MATCH, 0
            for index in range(count):
                slot = tried[index]
                dy, dx = offers[place(slot, 0)], offers[place(slot, 1)]
                total = _coherence(dy, dx, y, x, at, neighbours, priors, proximity, f)
                source = cost.patch(reference.samples, y + dy, x + dx)
                total += f.reference_weight * cost.distance(own_reference, source, f.reference_demean)
                source = cost.patch(target.samples, y + dy, x + dx)
                total += f.target_weight * cost.distance(own_target, source, f.target_demean)
                if total < least:
                    least, best = total, slot
            offsets[at][0], offsets[at][1] = offers[best, 0], offers[best, 1]


@helper
def _offset_at(offsets: np.ndarray, at: Place, down: int, right: int) -> tuple[int, int]:
    """Of the site so far away. Where the field ends, a site stands in for its neighbour."""
    row, column = at[0] + down, at[1] + right
    within = (0 <= row < offsets.shape[0]) & (0 <= column < offsets.shape[1])
    site = place(row, column) if within else place(*at)
    return offsets[site][0], offsets[site][1]


@helper
def _coherence(
    dy: int, dx: int, y: int, x: int, at: Place, neighbours: np.ndarray, priors: tables.Tables,
    proximity: int, f: Formats,
) -> int:  # fmt: skip
    row, column = place(*at)
    depth = priors.sites[row, column, tables.DEPTH] if len(priors.sites) else 0
    total = cost.proximity(dy, dx, proximity, depth)
    if f.neighbourhood_weight:
        total += f.neighbourhood_weight * cost.neighbourhood(dy, dx, neighbours)
    if f.regularity_weight:
        total += f.regularity_weight * cost.regularity(dy, dx, priors.lattice)
    if f.texture_weight:
        source = priors.sources[place(y + dy >> 1, x + dx >> 1)]
        penalty = cost.texture(priors.sites, row, column, source[tables.LABEL])
        total += f.texture_weight * (penalty + source[tables.DOUBT])
    if f.structure_weight:
        normal = priors.normals[priors.sites[row, column, tables.LINE]]
        total += f.structure_weight * cost.structure(dy, dx, normal[0], normal[1])
    return total


@helper
def _draw_label(sites: np.ndarray, at: Place, bits: int) -> int:
    """The second label half the time, and half as often again for each nat that it is less likely."""
    row, column = place(*at)
    behind = sites[row, column, tables.SECOND_PENALTY] - sites[row, column, tables.FIRST_PENALTY]
    second = bits % (1 << SECOND_LABEL_BITS) < (1 << SECOND_LABEL_BITS - 1) >> behind
    return sites[row, column, tables.SECOND if second else tables.FIRST]
