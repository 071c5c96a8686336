"""What the detector has measured of the scene around a cluster, kept in the scene's own coordinates.

A pixel is resampled once on its way into the mosaic and once on its way out, however long it stays. The
mosaic is only ever moved by whole pixels; fractions and turns add up in the map that leads to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prism.golden.motion import Plane, translation, warped
from prism.golden.normalise import in_units, unit_scale
from prism.golden.priors.window import continued

MEMORY = 16  # measurements of which a pixel is the mean. With fewer, the errors of registration add up sooner
FORGET = 0.25  # a measurement's share in a pixel's doubt, unless it is a surprise
ZOOM = 1.2  # beyond this the mosaic is resampled to the frame's scale
SLACK = 8  # pixels of the mosaic around the window, at least
WHOLLY = 0.9  # of the pixels under an interpolated one, that must be measured

Bands = Sequence[tuple[np.ndarray, np.ndarray]]  # a window's pixels and which are good; the target first


@dataclass(frozen=True)
class Mosaic:
    scales: Sequence[tuple[float, float]]  # each band's value at zero units, and its units to a count
    bands: np.ndarray  # where the target was measured, the reference is as it was then
    counts: np.ndarray  # of the measurements in each pixel of each band
    doubt: np.ndarray  # the square of how much the target has lately differed from its prediction
    from_frame: np.ndarray  # the map from the last frame's window
    velocity: np.ndarray  # and from that window to the one before

    @classmethod
    def blank(cls, bands: Bands) -> "Mosaic":
        height, width = bands[0][0].shape
        border = min(height, width) // 4 + SLACK  # a square can turn freely within that
        planes = np.zeros((len(bands), height + 2 * border, width + 2 * border), np.float32)
        scales = [unit_scale(*band) for band in bands]
        return cls(scales, planes, planes, planes[0], translation(border, border), np.eye(3))

    def in_units(self, bands: Bands) -> list[Plane]:
        return [
            Plane(continued(in_units(pixels, known, scale), known), known)
            for (pixels, known), scale in zip(bands, self.scales, strict=True)
        ]

    def seen(self, shape: tuple[int, ...], sharp: bool = False) -> list[Plane]:
        """Each band as the window should show it."""
        return [
            Plane(warped(values, self.from_frame, shape, sharp), covered(counts > 0, self.from_frame, shape))
            for values, counts in zip(self.bands, self.counts, strict=True)
        ]

    def moved(self, velocity: np.ndarray) -> "Mosaic":
        return replace(self, from_frame=self.from_frame @ velocity, velocity=velocity)

    def adding(self, now: Sequence[Plane], misfit: np.ndarray, surprising: np.ndarray) -> "Mosaic":
        """With a window's measurements. Where they are ``surprising`` they replace what was there."""
        mosaic = self._around(misfit.shape)
        to_frame, shape = np.linalg.inv(mosaic.from_frame), mosaic.doubt.shape
        inner = np.pad(np.ones(np.subtract(misfit.shape, 2), bool), 1)
        seen = np.array([covered(plane.valid & inner, to_frame, shape) for plane in now])
        # What has left the window is forgotten, and what lies under the cluster stays as it was measured.
        counts = mosaic.counts * covered(inner, to_frame, shape)
        hidden = (counts[0] > 0) & ~seen[0]

        renewed = warped(surprising.astype(np.float32), to_frame, shape)
        counts = np.where(
            seen & ~hidden, np.minimum(np.minimum(counts, counts[0]) * (1 - renewed) + 1, MEMORY), counts
        )
        shares = np.where(counts > 0, seen / np.maximum(counts, 1), 1) * ~hidden
        values = np.array([warped(plane.values, to_frame, shape, sharp=True) for plane in now])
        misfit = warped(misfit, to_frame, shape)
        doubt = np.maximum(misfit * renewed, mosaic.doubt + FORGET * (misfit - mosaic.doubt))
        return replace(
            mosaic,
            bands=mosaic.bands + shares * (values - mosaic.bands),
            counts=counts,
            doubt=np.where(hidden, mosaic.doubt, doubt * seen[0]),
        )

    def _around(self, window_shape: tuple[int, ...]) -> "Mosaic":
        """The mosaic with the window inside it: moved by whole pixels, or if that will not do, resampled."""
        shape, (height, width) = self.doubt.shape, window_shape
        size = np.array(shape[::-1])
        corners = [(0, 0, 1), (width, 0, 1), (0, height, 1), (width, height, 1)] @ self.from_frame[:2].T
        most, least = np.linalg.svd(self.from_frame[:2, :2], compute_uv=False)
        if most > ZOOM or least < 1 / ZOOM or (np.ptp(corners, axis=0) > size - 2).any():
            to_old = self.from_frame @ translation(*((width, height) - size) // 2)
        elif (corners < 0).any() or (corners > size).any():
            to_old = translation(*np.rint(corners.mean(0) - size / 2))
        else:
            return self
        return replace(
            self,
            bands=np.array([warped(band, to_old, shape, sharp=True) for band in self.bands]),
            counts=np.array(
                [warped(band, to_old, shape) * covered(band > 0, to_old, shape) for band in self.counts]
            ),
            doubt=warped(self.doubt, to_old, shape),
            from_frame=np.linalg.inv(to_old) @ self.from_frame,
        )


def covered(mask: np.ndarray, to_source: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return warped(mask.astype(np.float32), to_source, shape) > WHOLLY
