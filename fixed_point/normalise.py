"""Normalising in integers: one division for each window, then a product and a shift for each pixel."""

from collections.abc import Callable

import numpy as np

from prism.common.constants import SPAN
from prism.common.model import Scale
from prism.common.settings import Settings
from prism.fixed_point.formats import GAIN_BITS, SAMPLE_BITS, formats, is_counts
from prism.golden import normalise as golden

SPAN_BITS = SPAN.bit_length() - 1


def samples(pixels: np.ndarray, good: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Counts of up to 16 bits as they are. Each row of any other type is rounded over its own range."""
    if is_counts(pixels.dtype):
        return pixels.astype(np.int64), lambda values: values
    above_floor, undo = golden.samples(pixels, good)
    exponent = SAMPLE_BITS - np.frexp(above_floor.max(axis=1, keepdims=True))[1]
    rounded = np.rint(np.ldexp(above_floor, exponent)).astype(np.int64)
    return rounded, lambda values: undo(np.ldexp(values.astype(float), -exponent))


def measure(window: np.ndarray, known: np.ndarray, settings: Settings) -> Scale:
    lowest, low, high, highest = map(int, golden.order_statistics(window, known))
    least_spread = -(-(highest - lowest) >> formats(settings).headroom_shift)
    return Scale((low + high) >> 1, max(high - low, least_spread, 1), lowest, highest)


def normalise_target(window: np.ndarray, known: np.ndarray, settings: Settings) -> tuple[np.ndarray, Scale]:
    scale = measure(window, known, settings)
    return _scaled(window, known, scale, formats(settings).value_fraction), scale


def normalise_reference(window: np.ndarray, known: np.ndarray, settings: Settings) -> np.ndarray:
    f = formats(settings)
    guide = _scaled(window, known, measure(window, known, settings), f.value_fraction - f.guide_shift)
    return np.clip(guide, -(1 << f.guide_bits - 1), (1 << f.guide_bits - 1) - 1)


def restore(values: np.ndarray, scale: Scale, settings: Settings) -> np.ndarray:
    shift = SPAN_BITS + formats(settings).value_fraction
    deviation = (values.astype(np.int64) * scale.spread + (1 << shift - 1)) >> shift
    return np.clip(scale.centre + deviation, scale.lowest, scale.highest)


def _scaled(window: np.ndarray, known: np.ndarray, scale: Scale, fraction: int) -> np.ndarray:
    """(sample − centre) × 128 / spread, rounded to so many fractional bits."""
    exponent = scale.spread.bit_length() + GAIN_BITS - 2
    gain, shift = (1 << exponent) // scale.spread, exponent - SPAN_BITS - fraction
    return (((window - scale.centre) * gain + (1 << shift - 1)) >> shift).astype(np.int32) * known
