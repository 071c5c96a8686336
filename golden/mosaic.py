"""What the detector has measured of the scene around a cluster, kept in the scene's own coordinates.

A pixel is resampled once on its way into the mosaic and once on its way out, however long it stays. The
mosaic is only ever moved by whole pixels; fractions and turns add up in the map that leads to it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from prism.common.frame import as_pixels
from prism.golden import motion
from prism.golden.motion import Plane, deviation, translation, warped
from prism.golden.normalise import in_units, unit_scale
from prism.golden.priors.window import blur, continued, grow

UPDATE = 0.3  # a new measurement's share in a pixel that was measured before
FORGET = 0.25  # and its share in that pixel's doubt, which rises at once
TOLERANCE, NOISE_TOLERANCE, EDGE_TOLERANCE = 5.0, 3.0, 0.5  # units, standard deviations, and pixels of shift
WIDENING = 2  # pixels around anything that has changed, which are not carried either
SLIVER = 2  # pixels
CUT, GAIN_JUMP = 0.5, 1.08  # of the contrast: what registration may leave unexplained, and its change
COARSE = 2.0  # the blur under which both are judged
ZOOM = 1.2  # beyond this the mosaic is resampled to the frame's scale
SLACK = 8  # pixels of the mosaic around the window, at least


@dataclass(frozen=True)
class Mosaic:
    scales: Sequence[tuple[float, float]]  # each band's value at zero units, and its units to a count
    bands: np.ndarray  # where the target was measured, the reference is as it was then
    measured: np.ndarray  # of each band, 1 or 0
    doubt: np.ndarray  # the square of how much the target has lately differed from its prediction
    from_frame: np.ndarray  # the map from the last frame's window
    velocity: np.ndarray  # and from that window to the one before

    @classmethod
    def blank(cls, bands: Sequence[tuple[np.ndarray, np.ndarray]]) -> "Mosaic":
        height, width = bands[0][0].shape
        border = min(height, width) // 4 + SLACK  # a square can turn freely within that
        planes = np.zeros((len(bands), height + 2 * border, width + 2 * border), np.float32)
        centred = translation(border, border)
        return cls([unit_scale(*band) for band in bands], planes, planes, planes[0], centred, np.eye(3))

    def seen(self, from_frame: np.ndarray, shape: tuple[int, ...], sharp: bool = False) -> list[Plane]:
        return [
            Plane(warped(values, from_frame, shape, sharp), warped(measured, from_frame, shape) > 0.9)
            for values, measured in zip(self.bands, self.measured, strict=True)
        ]


class Sighting:
    """One frame beside the mosaic. ``values`` are for the pixels of the hole that are ``carried``.

    ``error`` is what to expect of them, and NaN elsewhere. After a cut the mosaic starts afresh.
    """

    def __init__(
        self, mosaic: Mosaic | None, bands: Sequence[tuple[np.ndarray, np.ndarray]], hole: np.ndarray
    ):
        self._shape, self._hole = hole.shape, hole
        self.is_cut = mosaic is None or len(mosaic.bands) != len(bands) or not self._find(mosaic, bands)
        if self.is_cut:
            self._mosaic = Mosaic.blank(bands)
            self._now = _in_units(bands, self._mosaic)
            self._before = [Plane(plane.values, np.zeros_like(hole)) for plane in self._now]
        pairs = zip(self._now, self._before, strict=True)
        self._changes = [(now.values - before.values) * (now.valid & before.valid) for now, before in pairs]
        self._tolerances = [_tolerance(*each) for each in zip(self._now, self._before, strict=True)]

        doubt = warped(self._mosaic.doubt, self._mosaic.from_frame, hole.shape)
        changed = doubt > self._tolerances[0] ** 2
        for change, tolerance in zip(self._changes[1:], self._tolerances[1:], strict=True):
            changed |= blur(np.abs(change) / tolerance, 1) > 1
        carried = hole & self._before[0].valid & ~grow(changed, WIDENING)
        # Beside the rim, this frame's own pixels say more than an old measurement. So no sliver is carried.
        deep = hole & ~grow(~hole, SLIVER)
        self.carried = carried & (grow(carried & deep, 2 * SLIVER) | ~grow(deep & ~carried, 4 * SLIVER))
        zero, gain = self._mosaic.scales[0]
        self.values = zero + self._before[0].values[self.carried].astype(float) / gain
        # A pixel that was measured only once has no doubt of its own, so the typical change stands in.
        typical = deviation(self._changes[0][self._now[0].valid & self._before[0].valid])
        self.error = np.where(
            self.carried, np.sqrt(np.maximum(doubt, typical**2), dtype=float) / gain, np.nan
        )

    def moved(self, plane: np.ndarray) -> np.ndarray:
        """A plane of the last frame's window, where the scene has gone since."""
        # Brought to 0..1 first, so that single precision loses nothing of a pedestal.
        floor, span = float(plane.min()), float(np.ptp(plane.astype(float))) or 1
        shares = warped(((plane - floor) / span).astype("f"), self._mosaic.velocity, self._shape, sharp=True)
        return as_pixels(floor + span * shares.clip(0, 1).astype(float), plane.dtype)

    def mosaic(self, repaired: np.ndarray) -> Mosaic:
        """With this frame's measurements added. The fill helps to interpolate them, but stays unmeasured."""
        mosaic = _centred(self._mosaic, self._shape)
        zero, gain = mosaic.scales[0]
        target = self._now[0].values.copy()
        target[self._hole] = (repaired[self._hole].astype(float) - zero) * gain
        to_frame, side = np.linalg.inv(mosaic.from_frame), mosaic.doubt.shape

        def laid(plane: np.ndarray, sharp: bool = False) -> np.ndarray:
            return warped(plane.astype(np.float32), to_frame, side, sharp)

        surprise = laid(blur(self._changes[0] ** 2, 1))
        renewed = laid(
            np.any([np.abs(a) > b for a, b in zip(self._changes, self._tolerances, strict=True)], 0)
        )
        inner = np.pad(np.ones(np.subtract(self._shape, 2), bool), 1)
        seen = [laid(plane.valid & inner) > 0.9 for plane in self._now]
        # What has left the window is forgotten, and what is carried stays as it was measured.
        measured = (mosaic.measured > 0) & (laid(inner) > 0.5)
        frozen = measured[0] & ~seen[0]
        bands = mosaic.bands.copy()
        for band, values in enumerate([target, *(plane.values for plane in self._now[1:])]):
            share = (
                np.where(measured[band] & measured[0], np.maximum(renewed, UPDATE) * seen[band], 1) * ~frozen
            )
            bands[band] += share * (laid(values, sharp=True) - bands[band])
            measured[band] |= seen[band] & ~frozen
        doubt = np.maximum(surprise * renewed, mosaic.doubt + FORGET * (surprise - mosaic.doubt))
        doubt = np.where(frozen, mosaic.doubt, doubt * seen[0])
        return replace(mosaic, bands=bands, measured=measured.astype(np.float32), doubt=doubt)

    def _find(self, mosaic: Mosaic, bands: Sequence[tuple[np.ndarray, np.ndarray]]) -> bool:
        """Whether the frame continues the mosaic, at the speed of the last or after a jump."""
        self._now = _in_units(bands, mosaic)
        last = mosaic.seen(mosaic.from_frame, self._shape)
        for start in _starts(mosaic.velocity, self._now, last):
            velocity, *others = motion.track(self._now, last, start)
            from_frame = mosaic.from_frame @ velocity
            self._before = mosaic.seen(from_frame, self._shape, sharp=True)
            if _continues(self._now[0], self._before[0]) and 1 / ZOOM < np.linalg.det(velocity) < ZOOM:
                break
        else:
            return False
        if others and others[0] is not velocity:
            slip, (values, valid) = np.linalg.inv(others[0]) @ velocity, self._now[1]
            valid = warped(valid.astype(np.float32), slip, self._shape) > 0.9
            self._now[1] = Plane(warped(values, slip, self._shape, sharp=True), valid)
        # Each band's offset may have drifted. The mosaic keeps its units, and their zero follows.
        drifts = [_drift(*pair) for pair in zip(self._now, self._before, strict=True)]
        scales = [
            (zero + drift / gain, gain) for (zero, gain), drift in zip(mosaic.scales, drifts, strict=True)
        ]
        self._now = [
            Plane(now.values - drift, now.valid) for now, drift in zip(self._now, drifts, strict=True)
        ]
        self._mosaic = replace(mosaic, scales=scales, from_frame=from_frame, velocity=velocity)
        return True


def _starts(velocity: np.ndarray, now: Sequence[Plane], last: Sequence[Plane]) -> Iterator[np.ndarray]:
    yield velocity
    yield from map(motion.jump, reversed(now), reversed(last))


def _in_units(bands: Sequence[tuple[np.ndarray, np.ndarray]], mosaic: Mosaic) -> list[Plane]:
    pairs = zip(bands, mosaic.scales, strict=True)
    return [
        Plane(continued(in_units(pixels, known, scale), known), known) for (pixels, known), scale in pairs
    ]


def _drift(now: Plane, before: Plane) -> float:
    change = (now.values - before.values)[now.valid & before.valid]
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
    # Only what registers is asked about its gain, so that a passer-by is no jump.
    fits = np.abs(change) <= motion.OUTLIER * deviation(change)
    contrasts = [each[fits].std() + 4 * grain for each in (new, old)]
    return deviation(change) < CUT * deviation(old - np.median(old)) + grain and max(
        contrasts
    ) < GAIN_JUMP * min(contrasts)


def _tolerance(now: Plane, before: Plane) -> np.ndarray:
    """By how much a pixel may differ from its prediction, and still be the same thing."""
    change = (now.values - before.values)[now.valid & before.valid][::3]
    slope = np.hypot(*(cv2.Sobel(before.values, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)))
    return max(TOLERANCE, NOISE_TOLERANCE * deviation(change)) + EDGE_TOLERANCE * blur(slope, 1)


def _centred(mosaic: Mosaic, shape: tuple[int, ...]) -> Mosaic:
    """The mosaic with the window inside it: moved by whole pixels, or if that will not do, resampled."""
    side = mosaic.doubt.shape
    size, window = np.array(side[::-1]), np.array(shape[::-1])
    corners = (
        np.column_stack([[(0, 0), (0, 1), (1, 0), (1, 1)] * window, np.ones(4)]) @ mosaic.from_frame.T
    )[:, :2]
    stretches = np.linalg.svd(mosaic.from_frame[:2, :2], compute_uv=False)
    if stretches[0] > ZOOM or stretches[1] < 1 / ZOOM or (np.ptp(corners, axis=0) > size - 2).any():
        to_old = mosaic.from_frame @ translation(*(window - size) // 2)
    elif (corners < 0).any() or (corners > size).any():
        to_old = translation(*np.rint(corners.mean(0) - size / 2))
    else:
        return mosaic
    return replace(
        mosaic,
        bands=np.array([warped(band, to_old, side, sharp=True) for band in mosaic.bands]),
        measured=np.array([warped(band, to_old, side) > 0.9 for band in mosaic.measured], np.float32),
        doubt=warped(mosaic.doubt, to_old, side),
        from_frame=np.linalg.inv(to_old) @ mosaic.from_frame,
    )
