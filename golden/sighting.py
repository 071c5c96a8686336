"""One frame beside the mosaic: where the camera has gone, and which old measurements still hold."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np

from prism.common.frame import as_pixels
from prism.golden import motion
from prism.golden.mosaic import ZOOM, Bands, Mosaic, covered
from prism.golden.motion import Plane, deviation, warped
from prism.golden.priors.window import blur, grow

TOLERANCE, NOISE_TOLERANCE, EDGE_TOLERANCE = 5.0, 3.0, 0.5  # units, standard deviations, and pixels of shift
WIDENING = 2  # pixels around anything that has changed, which are not carried either
SLIVER = 2  # pixels from the rim, within which this frame's own say more than an old measurement
CUT, GAIN_JUMP = 0.5, 1.08  # of the contrast: what registration may leave unexplained, and its change
COARSE = 2.0  # the blur under which both are judged


class Registered(NamedTuple):
    mosaic: Mosaic  # which leads to this frame's window
    now: Sequence[Plane]
    before: Sequence[Plane]


class Sighting:
    """``values`` are for the pixels of the hole that are ``carried``.

    ``error`` is what to expect of them, and NaN elsewhere. After a cut the mosaic starts afresh.
    """

    def __init__(self, last: Mosaic | None, bands: Bands, hole: np.ndarray) -> None:
        found = _registered(last, bands) if last and len(last.bands) == len(bands) else None
        self.is_cut, self._hole = found is None, hole
        if found is None:
            blank = Mosaic.blank(bands)
            found = Registered(blank, blank.in_units(bands), blank.seen(hole.shape))
        self._mosaic, self._now, before = found
        self._changes = [
            (a.values - b.values) * (a.valid & b.valid) for a, b in zip(self._now, before, strict=True)
        ]
        tolerances = list(map(_tolerance, self._now, before))
        self._excess = np.abs(self._changes) / tolerances

        # Not what was changing when it was last seen, nor what the reference now shows otherwise.
        doubt = warped(self._mosaic.doubt, self._mosaic.from_frame, hole.shape)
        changed = np.any([doubt > tolerances[0] ** 2, *(blur(each, 1) > 1 for each in self._excess[1:])], 0)
        self.carried = _without_slivers(hole & before[0].valid & ~grow(changed, WIDENING), hole)
        zero, gain = self._mosaic.scales[0]
        self.values = zero + before[0].values[self.carried].astype(float) / gain
        # A pixel that was measured only once has no doubt of its own, so the typical change stands in.
        variance = np.maximum(doubt, deviation(_change(self._now[0], before[0])) ** 2, dtype=float)
        self.error = np.where(self.carried, np.sqrt(variance) / gain, np.nan)

    def moved(self, plane: np.ndarray) -> np.ndarray:
        """A plane of the last frame's window, where the scene has gone since."""
        # Brought to 0..1 first, so that single precision loses nothing of a pedestal.
        floor, span = float(plane.min()), float(np.ptp(plane.astype(float))) or 1
        shares = warped(((plane - floor) / span).astype("f"), self._mosaic.velocity, plane.shape, sharp=True)
        return as_pixels(floor + span * shares.clip(0, 1).astype(float), plane.dtype)

    def mosaic(self, repaired: np.ndarray) -> Mosaic:
        """With this frame's measurements added. The fill helps to interpolate them, but stays unmeasured."""
        (zero, gain), (target, *others) = self._mosaic.scales[0], self._now
        values = target.values.copy()
        values[self._hole] = (repaired[self._hole].astype(float) - zero) * gain
        now = [Plane(values, target.valid), *others]
        return self._mosaic.adding(now, blur(self._changes[0] ** 2, 1), (self._excess > 1).any(0))


def _registered(last: Mosaic, bands: Bands) -> Registered | None:
    """If the frame continues the mosaic, at the speed of the last one or after a jump."""
    now, shape = last.in_units(bands), bands[0][0].shape
    previous = last.seen(shape)
    for start in chain([last.velocity], map(motion.jump, reversed(now), reversed(previous))):
        velocity, *others = motion.track(now, previous, start)
        mosaic = last.moved(velocity)
        before = mosaic.seen(shape, sharp=True)
        if _continues(now[0], before[0]) and 1 / ZOOM < np.linalg.det(velocity) < ZOOM:
            break
    else:
        return None
    if others and others[0] is not velocity:
        slip = np.linalg.inv(others[0]) @ velocity
        now[1] = Plane(warped(now[1].values, slip, shape, sharp=True), covered(now[1].valid, slip, shape))
    # Each band's offset may have drifted. The mosaic keeps its units, and their zero follows.
    drifts = list(map(_drift, now, before))
    scales = [(zero + drift / gain, gain) for (zero, gain), drift in zip(last.scales, drifts, strict=True)]
    now = [Plane(plane.values - drift, plane.valid) for plane, drift in zip(now, drifts, strict=True)]
    return Registered(replace(mosaic, scales=scales), now, before)


def _change(now: Plane, before: Plane) -> np.ndarray:
    return (now.values - before.values)[now.valid & before.valid]


def _drift(now: Plane, before: Plane) -> float:
    change = _change(now, before)
    if not change.size:
        return 0.0
    middle = np.median(change)
    reach = motion.OUTLIER * deviation(change - middle)
    return float(np.clip(change, middle - reach, middle + reach).mean())


def _continues(now: Plane, before: Plane) -> bool:
    """Whether this is the same scene at the same gain. Noise alone, which never repeats, counts as one."""
    both = ~grow(~(now.valid & before.valid), 3)
    if 3 * np.count_nonzero(both) <= np.count_nonzero(~grow(~now.valid, 3)):
        return False
    new, old = (blur(plane.values, COARSE)[both][::3] for plane in (now, before))
    change = new - old - np.median(new - old)
    grain = deviation((now.values - blur(now.values, 1))[both][::3]) / 4
    explained = deviation(change) < CUT * deviation(old - np.median(old)) + grain
    # Only what registers is asked about its gain, so that a passer-by is no jump.
    fits = np.abs(change) <= motion.OUTLIER * deviation(change)
    lower, higher = sorted(each[fits].std() + 4 * grain for each in (new, old))
    return explained and higher < GAIN_JUMP * lower


def _tolerance(now: Plane, before: Plane) -> np.ndarray:
    """By how much a pixel may differ from its prediction, and still be the same thing."""
    slope = np.hypot(*(cv2.Sobel(before.values, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)))
    noise = deviation(_change(now, before)[::3])
    return max(TOLERANCE, NOISE_TOLERANCE * noise) + EDGE_TOLERANCE * blur(slope, 1)


def _without_slivers(carried: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """A pixel beside the rim stays only with deeper ones behind it, or where nothing deeper is missing."""
    deep = hole & ~grow(~hole, SLIVER)
    return carried & (grow(carried & deep, 2 * SLIVER) | ~grow(deep & ~carried, 4 * SLIVER))
