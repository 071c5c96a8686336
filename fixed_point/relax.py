"""The relaxation in integers. The residual is exact, and each update is rounded once.

The box around the hole gets an odd width, so that the colours alternate all along its raster. With each
colour in an array of its own, a sweep is one loop over neighbouring words, which vectorises.
"""

from collections.abc import Sequence

import numpy as np

from prism.common.compiled import helper, kernel, place
from prism.common.constants import NEIGHBOURS
from prism.common.layer import BLIND, HOLE, PAD, VOID, Layer
from prism.common.level import TILE
from prism.common.schedule import Step
from prism.common.settings import Settings
from prism.fixed_point.formats import STEP_FRACTION, edge_weights, relax_steps
from prism.fixed_point.kernel import round_off, saturate

UP, LEFT, DOWN, RIGHT, STEP = range(5)  # the terms of a pixel's equation: four weights, and ω over their sum

Box = tuple[int, int, int, int]  # top, left, height and width


def relax(layers: Sequence[Layer], step: Step, settings: Settings) -> None:
    sweep(layers[step.level], (0, 1) * step.sweeps, settings)


def sweep(layer: Layer, colours: Sequence[int], settings: Settings) -> None:
    if layer.equations is None:
        first, last = layer.level.tiles.min(0), layer.level.tiles.max(0)
        box = (*(PAD + TILE * first - 1).tolist(), *(TILE * (last + 1 - first) + (2, 3)).tolist())
        terms = _terms(layer.guide, layer.flags, box, edge_weights(settings), relax_steps(settings))
        layer.equations = box, terms
    _sweep(layer.value, layer.loads, *layer.equations, np.array(colours), settings.value_bits)


@helper
def edge_weight(
    guide: np.ndarray, flags: np.ndarray, y: int, x: int, down: int, right: int, weights: np.ndarray
) -> int:
    one, other = place(y, x), place(y + down, x + right)
    either = flags[one] | flags[other]
    step = 0 if either & BLIND else min(abs(guide[one] - guide[other]), len(weights) - 1)
    return 0 if either & VOID else weights[step]


@kernel
def _terms(
    guide: np.ndarray, flags: np.ndarray, box: Box, weights: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """By colour, term and pixel. A pixel outside the hole has a step of zero."""
    top, left, height, width = box
    terms = np.zeros((2, 5, height * width // 2), np.int16)
    for y in range(top, top + height):
        for x in range(left, left + width):
            if flags[y, x] & HOLE:
                (colour, at), total = _split((y - top) * width + x - left), 0
                for term, (down, right) in enumerate(NEIGHBOURS):
                    terms[colour, term, at] = weight = edge_weight(guide, flags, y, x, down, right, weights)
                    total += weight
                terms[colour, STEP, at] = steps[total]
    return terms


@kernel
def _sweep(
    value: np.ndarray, load: np.ndarray, box: Box, terms: np.ndarray, colours: np.ndarray, value_bits: int
) -> None:
    top, left, height, width = box
    values, loads = _by_colour(value, box), _by_colour(load, box)
    for colour in colours:
        ours, theirs = values[colour], values[1 - colour]
        for index in range(width // 2 + 1, len(ours) - width // 2 - 1):
            at = np.uint64(index)
            here, residual = ours[at], loads[colour, at]
            for term, way in ((UP, -width), (LEFT, -1), (DOWN, width), (RIGHT, 1)):
                there = theirs[np.uint64(index + (colour + way >> 1))]
                residual += terms[colour, term, at] * (there - here)
            change = round_off(np.int32(residual) * terms[colour, STEP, at], STEP_FRACTION)
            ours[at] = saturate(here + change, value_bits)
    for y in range(height):
        for x in range(width):
            value[place(top + y, left + x)] = values[_split(y * width + x)]


@kernel
def _by_colour(plane: np.ndarray, box: Box) -> np.ndarray:
    top, left, height, width = box
    halves = np.empty((2, height * width // 2), plane.dtype)
    for y in range(height):
        for x in range(width):
            halves[_split(y * width + x)] = plane[place(top + y, left + x)]
    return halves


@helper
def _split(raster: int) -> tuple[int, int]:
    """A pixel's colour, and its index among that colour."""
    return place(raster & 1, raster >> 1)
