"""The cost of a match in integers. A patch is a block of 7 rows, whose first column is spare."""

from typing import Any, NamedTuple

import numpy as np

from prism.common.compiled import helper, kernel
from prism.common.layer import PAD
from prism.common.level import HALF, PATCH
from prism.fixed_point import tables
from prism.fixed_point.blocks import ROW, block, total
from prism.fixed_point.formats import (
    DEMEAN_FRACTION,
    DISTANCE_BITS,
    LATTICE_COSTS,
    MEAN_SHIFT,
    NEARNESS_BITS,
    NEIGHBOUR_COSTS,
    NORMAL_FRACTION,
    STRANGER_PENALTY,
    UNIT_COST_FRACTION,
    Formats,
)
from prism.fixed_point.kernel import round_off, saturate

IN_PATCH, IN_MEAN = np.zeros((2, PATCH, ROW), np.int16)
IN_PATCH[:, 1:] = IN_MEAN[::2, 1::2] = 1


class Band(NamedTuple):
    """The planes of one band, as the cost sees them."""

    samples: np.ndarray
    present: np.ndarray  # 1 or 0
    weights: np.ndarray


@kernel
def match_samples(plane: np.ndarray, shift: int, f: Formats) -> np.ndarray:
    """Of a plane of values, or of the guide."""
    samples = np.empty(plane.shape, np.int16)
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            samples[y, x] = saturate(plane[y, x] >> shift + f.match_shift, f.match_bits)
    return samples


@helper
def patch(plane: np.ndarray, y: int, x: int) -> Any:
    return block(plane, y + PAD - HALF, x + PAD - HALF - 1, PATCH)


@helper
def hold(band: Band, y: int, x: int) -> tuple[Any, Any, Any]:
    """A site's own patch: its samples, which of them count in the mean, and their weights."""
    return (
        patch(band.samples, y, x),
        patch(band.present, y, x) * block(IN_MEAN, 0, 0, PATCH),
        patch(band.weights, y, x) * block(IN_PATCH, 0, 0, PATCH),
    )


@helper
def distance(own: tuple[Any, Any, Any], source: Any, demean: int) -> int:
    """Σ weight × |difference − share of the mean difference|. Four terms, each under 2¹³, fit a lane."""
    samples, in_mean, weights = own
    difference = source - samples
    mean = round_off(total(difference * in_mean) * demean, MEAN_SHIFT + DEMEAN_FRACTION)
    return total(abs(difference - mean) * weights)


@helper
def proximity(dy: int, dx: int, weight: int, depth: int) -> int:
    return (dy * dy + dx * dx) * (weight * ((1 << NEARNESS_BITS) - depth) >> NEARNESS_BITS)


@helper
def regularity(dy: int, dx: int, lattice: np.ndarray) -> int:
    least = 1 << UNIT_COST_FRACTION
    for vector in range(len(lattice)):
        least = min(least, LATTICE_COSTS[_apart(dy, lattice[vector, 0]), _apart(dx, lattice[vector, 1])])
    return least


@helper
def texture(sites: np.ndarray, row: int, column: int, label: int) -> int:
    if label == sites[row, column, tables.FIRST]:
        return sites[row, column, tables.FIRST_PENALTY]
    if label == sites[row, column, tables.SECOND]:
        return sites[row, column, tables.SECOND_PENALTY]
    return STRANGER_PENALTY


@helper
def neighbourhood(dy: int, dx: int, neighbours: np.ndarray) -> int:
    cost = 0
    for index in range(len(neighbours)):
        cost += NEIGHBOUR_COSTS[_apart(dy, neighbours[index, 0]), _apart(dx, neighbours[index, 1])]
    return cost


@helper
def structure(dy: int, dx: int, normal_y: int, normal_x: int) -> int:
    across = abs(dy * normal_y + dx * normal_x) >> NORMAL_FRACTION - UNIT_COST_FRACTION
    return min(across, 1 << UNIT_COST_FRACTION)


@helper
def _apart(one: int, other: int) -> int:
    return min(abs(one - other), (1 << DISTANCE_BITS) - 1)
