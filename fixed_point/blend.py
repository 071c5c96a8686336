"""The blend over time in integers: sums, comparisons and shifts."""

import numpy as np

from prism.common import constants as method
from prism.common.level import TILE
from prism.common.model import Picture, Places, Scale
from prism.common.settings import Settings
from prism.fixed_point.formats import HISTORY_FRACTION, is_counts
from prism.golden import blend as golden

WITNESS_BITS = (method.WITNESSES * TILE * TILE).bit_length() - 1  # from a sum over the witnesses to a mean
ONE_COUNT = 1 << HISTORY_FRACTION


def blend(
    now: Picture, last: Picture, hole: np.ndarray, witnesses: Places, scale: Scale, settings: Settings
) -> Picture:
    """Takes counts. The fraction that it keeps is binary, so a picture's floats hold it exactly."""
    if not is_counts(now.target.dtype):
        step = _guide_step(settings)
        now, last = (each._replace(guide=each.guide * step) for each in (now, last))
        exact = golden.blend(now, last, hole, witnesses, scale, settings)
        return exact._replace(guide=exact.guide // step)

    target, before = (np.rint(each.target * 2.0**HISTORY_FRACTION).astype(np.int64) for each in (now, last))
    change, guide_change = target - before, np.abs(now.guide - last.guide).astype(np.int64)
    drift, unrest, noise = testimony(change[witnesses] >> HISTORY_FRACTION)
    surprise = change[hole] - drift
    in_target = np.abs(surprise) + method.UNREST_WEIGHT * unrest - noise - ONE_COUNT
    in_guide = guide_change[hole] - (method.GUIDE_NOISE * guide_change[witnesses].sum() >> WITNESS_BITS)
    most, steps = np.array(limits(settings)).T[..., None]
    calm = ((in_target < scale.spread * most) & (in_guide < steps)).sum(0)
    halvings = golden.settled(calm, last, hole)
    held = surprise - (surprise + (1 << halvings >> 1) >> halvings)
    blended = np.clip(
        target[hole] - held, scale.lowest << HISTORY_FRACTION, scale.highest << HISTORY_FRACTION
    )
    return golden.kept(now, last, hole, blended / 2**HISTORY_FRACTION, halvings)


def testimony(change: np.ndarray) -> tuple[int, int, int]:
    """From whole counts to means with ``HISTORY_FRACTION`` bits."""
    between_tiles, between_pixels = (
        np.abs(np.diff(change.sum(1))).sum(),
        np.abs(np.diff(change.ravel())).sum(),
    )
    unrest, shift = max(between_tiles - between_pixels // TILE, 0), WITNESS_BITS - HISTORY_FRACTION
    return change.sum() + (1 << shift >> 1) >> shift, unrest >> shift, between_pixels >> shift


def limits(settings: Settings) -> list[tuple[int, int]]:
    """For each halving: the change that forbids it, over the target's spread and in the guide's steps."""
    calm, step = (method.CALM << HISTORY_FRACTION) // method.SPAN, _guide_step(settings)
    return [(calm << k, -(-(method.GUIDE_CALM << k) // step)) for k in range(method.HALVINGS)]


def _guide_step(settings: Settings) -> int:
    return 2 * method.MATCH_RANGE >> settings.guide_bits
