"""The one table of number formats, read by ``fixed_point`` and by ``hdl``. docs/formats.md explains it.

Each constant of the method becomes an integer here and nowhere else.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from prism.common import constants as method
from prism.common.level import PATCH
from prism.common.settings import Settings

SAMPLE_BITS = 36  # to which frames wider than 16 bits are rounded, over the range of each window
GAIN_BITS = 17  # significant bits of the factor that normalises a window
COST_FRACTION = 14
DEMEAN_FRACTION = 3
MEAN_SHIFT = 4  # two patches' mean difference is taken over 16 pixels: every second row and column
VOTE_SHIFT = 4  # from the sum of a tile's votes to their mean
LOAD_BITS = 18  # one word of a block RAM
STEP_FRACTION = 14  # of the relaxation's step, ω / Σw
HISTORY_FRACTION = 6  # of a count, in the fill that is kept from frame to frame

# The priors
NEARNESS_BITS = 2
PENALTY_BITS = 2  # −log Pr, in steps of one nat
STRANGER_PENALTY = 4  # for a label that is neither of a site's two likeliest
SECOND_LABEL_BITS = 3  # random bits that choose between those two
UNIT_COST_FRACTION = 5  # of the coherence costs that run from 0 to 1
DISTANCE_BITS = 3  # their tables reach this far on each axis
NORMAL_FRACTION = 11
NORMAL_BITS = 11


class Formats(NamedTuple):
    """Widths in bits, right shifts, and integer weights. All are plain integers, so numba takes it whole."""

    value_bits: int  # the target, signed
    value_fraction: int
    headroom_shift: int  # a window's range over its least spread, which keeps the peak inside a value
    guide_bits: int  # the reference, signed, across ±MATCH_RANGE
    guide_shift: int  # from a value to the guide's step
    match_bits: int  # both bands in the cost
    match_shift: int  # from the guide's step to theirs
    align_shift: int  # from the guide's step to that of a gradient, or the other way if negative
    coarse_bits: int  # a value as it enters the next level
    vote_bits: int
    slope_bits: int
    slope_fraction: int
    slope_share: int  # the share transferred, in the slope's format
    slope_ridge: int
    transfer_shift: int  # from slope × guide to a value, or the other way if negative
    weight_bits: int
    edge_reach: int  # the last index of the table of edge weights
    estimate_shift: int
    target_demean: int
    reference_demean: int
    target_weight: int  # the weights of the cost's terms, to COST_FRACTION bits
    reference_weight: int
    regularity_weight: int
    texture_weight: int
    neighbourhood_weight: int
    structure_weight: int


@cache
def formats(settings: Settings) -> Formats:
    guide_step = 2 * method.MATCH_RANGE >> settings.guide_bits
    match_step = 2 * method.MATCH_RANGE >> settings.match_bits
    guide_shift = settings.fraction_bits + _log2(guide_step)
    slope_fraction = settings.slope_bits - 1 - _log2(method.SLOPE_RANGE)
    per_pixel = match_step / PATCH**2
    return Formats(
        value_bits=settings.value_bits,
        value_fraction=settings.fraction_bits,
        headroom_shift=settings.value_bits - settings.fraction_bits - 2 - _log2(method.SPAN),
        guide_bits=settings.guide_bits,
        guide_shift=guide_shift,
        match_bits=settings.match_bits,
        match_shift=settings.guide_bits - settings.match_bits,
        align_shift=_log2(method.ALIGN_STEP) - _log2(guide_step),
        coarse_bits=_log2(2 * method.COARSE_RANGE) + settings.fraction_bits,
        vote_bits=min(settings.value_bits, _log2(2 * method.VOTE_RANGE) + settings.fraction_bits),
        slope_bits=settings.slope_bits,
        slope_fraction=slope_fraction,
        slope_share=round(settings.transfer * 2**slope_fraction),
        slope_ridge=max(round(method.SLOPE_RIDGE / guide_step**2), 1),
        transfer_shift=slope_fraction - guide_shift,
        weight_bits=settings.weight_bits,
        edge_reach=max(method.EDGE_RANGE // guide_step - 1, 1),
        estimate_shift=settings.estimate_shift,
        target_demean=round(settings.target_demean * 2**DEMEAN_FRACTION),
        reference_demean=round(settings.reference_demean * 2**DEMEAN_FRACTION),
        target_weight=_cost((1 - settings.reference_weight) * per_pixel / 2**settings.estimate_shift),
        reference_weight=_cost(settings.reference_weight * per_pixel),
        regularity_weight=_cost(settings.regularity * settings.spatial_prior / 2**UNIT_COST_FRACTION),
        texture_weight=_cost(settings.texture * settings.texture_prior),
        neighbourhood_weight=_cost(settings.neighbourhood / len(method.NEIGHBOURS) / 2**UNIT_COST_FRACTION),
        structure_weight=_cost(settings.structure * settings.edge_prior / 2**UNIT_COST_FRACTION),
    )


def is_counts(dtype: np.dtype) -> bool:
    """Whether frames of this type are samples as they stand, as the video core takes them."""
    return dtype.kind in "ui" and dtype.itemsize <= 2


def proximity_weight(settings: Settings, level: int) -> int:
    """Of one square pixel of offset, at a site on the rim."""
    return _cost(settings.proximity * 4**level / method.GAMMA**2)


@cache
def edge_weights(settings: Settings) -> np.ndarray:
    """The weight of an edge in the relaxation, by the size of the guide's step across it."""
    step = np.arange(formats(settings).edge_reach + 1) * (2 * method.MATCH_RANGE >> settings.guide_bits)
    weight = method.WEIGHT_FLOOR + (1 - method.WEIGHT_FLOOR) / (1 + (step / settings.edge_knee) ** 2)
    return np.maximum(np.rint(weight * (2**settings.weight_bits - 1)), 1).astype(np.int64)


@cache
def relax_steps(settings: Settings) -> np.ndarray:
    """ω over the sum of a pixel's four weights, by that sum. A pixel with no edge stays as it is."""
    total = np.arange(1, 4 << settings.weight_bits)
    return np.concatenate([[0], np.rint(settings.overrelax * 2**STEP_FRACTION / total)]).astype(np.int64)


_DISTANCE = np.hypot(*np.indices((1 << DISTANCE_BITS,) * 2))
# Eq 8 and the kernel of Eq 11, by the distance along each axis.
LATTICE_COSTS = np.rint(np.minimum(_DISTANCE / method.LATTICE_REACH, 1) * 2**UNIT_COST_FRACTION).astype(
    np.int64
)
NEIGHBOUR_COSTS = np.rint(
    (1 - np.exp(-(_DISTANCE**2) / (2 * method.NEIGHBOUR_SIGMA**2))) * 2**UNIT_COST_FRACTION
).astype(np.int64)


def _cost(weight: float) -> int:
    return round(weight * 2**COST_FRACTION)


def _log2(power_of_two: int) -> int:
    return power_of_two.bit_length() - 1
