"""Brings each window to a common scale by its own known pixels, so that no setting depends on the camera."""

from collections.abc import Callable
from typing import Any

import numpy as np

from prism.common.constants import MATCH_RANGE, SCALE_STRIDE, SPAN, TAIL_SHIFT
from prism.common.model import Scale
from prism.common.settings import Settings

PEAK_SPREADS = 64  # a window's whole range is at most this many spreads


def samples(pixels: np.ndarray, good: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Each row of pixels as floats above its least good one, which keeps a constant exact."""
    pixels = np.where(good, pixels, np.nan).astype(float)
    floor = np.nanmin(pixels, axis=1, keepdims=True)
    return np.where(good, pixels - floor, 0), lambda values: values + floor


def order_statistics(window: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, ...]:
    """The least known sample, the low and high quantile, and the greatest. A speck moves neither quantile."""
    every = window[known]
    lowest, highest = every.min(), every.max()
    some = np.sort(window[::SCALE_STRIDE, ::SCALE_STRIDE][known[::SCALE_STRIDE, ::SCALE_STRIDE]])
    tail = len(some) >> TAIL_SHIFT
    return (lowest, some[tail], some[-1 - tail], highest) if len(some) else (lowest, lowest, highest, highest)


def normalise_target(window: np.ndarray, known: np.ndarray, settings: Settings) -> tuple[np.ndarray, Scale]:
    lowest, low, high, highest = order_statistics(window, known)
    scale = Scale((low + high) / 2, _spread(lowest, low, high, highest), lowest, highest)
    return np.where(known, (window - scale.centre) / scale.spread * SPAN, 0), scale


def normalise_reference(window: np.ndarray, known: np.ndarray, settings: Settings) -> np.ndarray:
    lowest, low, high, highest = order_statistics(window, known)
    spread = _spread(lowest, low, high, highest)
    return np.where(known, saturated((window - (low + high) / 2) / spread * SPAN), 0)


def unit_scale(pixels: np.ndarray, known: np.ndarray) -> tuple[float, float]:
    """For the host's work on pixels as they came: their value at zero units, and the units to a count."""
    lowest, low, high, highest = map(float, order_statistics(pixels, known))
    return (low + high) / 2, SPAN / _spread(lowest, low, high, highest)


def in_units(pixels: np.ndarray, known: np.ndarray, scale: tuple[float, float]) -> np.ndarray:
    """In single precision, and small enough to square in it. Zero where they are not known."""
    zero, gain = scale
    return np.clip((np.where(known, pixels.astype(float), zero) - zero) * gain, -1e9, 1e9).astype(np.float32)


def restore(values: np.ndarray, scale: Scale, settings: Settings) -> np.ndarray:
    """Back to samples. A fill never leaves the range of what its window measured."""
    return np.clip(scale.centre + values / SPAN * scale.spread, scale.lowest, scale.highest)


def saturated(values: np.ndarray) -> np.ndarray:
    """As matching sees them. A fire then counts as very bright, however hot it is."""
    return np.clip(values, -MATCH_RANGE, MATCH_RANGE - 1)


def _spread(lowest: Any, low: Any, high: Any, highest: Any) -> Any:
    return max(high - low, (highest - lowest) / PEAK_SPREADS) or 1
