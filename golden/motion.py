"""The motion of the camera, from both bands at once: an affine map, by robust Gauss-Newton steps.

Each band counts by how well it fits, so the reference leads where it sees into the hole, and the target's
surroundings where the reference is missing, dark or noise. Something that moves on its own is an outlier.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from prism.golden.priors.window import blur

STEPS = {4: 6, 2: 3, 1: 3}  # on every so many pixels, after a blur of about as many
SETTLED = 0.01  # of those, a step that ends a level
SAMPLES = 10_000  # pixels of a band that are compared, at most
OUTLIER = 3.0  # standard deviations at which a pixel's weight has halved
PLAY = 0.15  # of a level's pixel, by which an edge may be out of place
SLIP, BETTER = 0.3, 0.9  # pixels by which the target alone must differ, and how much better it must fit
DAMPING = 1e-3
LEAST_DEVIATION = 0.05  # units
MEDIAN_TO_DEVIATION = 1.4826


class Plane(NamedTuple):
    """In units. Where it is not ``valid`` its values are plausible, and take no part."""

    values: np.ndarray
    valid: np.ndarray


def warped(
    plane: np.ndarray, to_source: np.ndarray, shape: tuple[int, ...], sharp: bool = False
) -> np.ndarray:
    """``to_source`` takes (column, row, 1) of the result to the same in the plane."""
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LANCZOS4 if sharp else cv2.INTER_LINEAR)
    return cv2.warpAffine(plane, to_source[:2], shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def translation(right: float, down: float) -> np.ndarray:
    return np.array([[1, 0, right], [0, 1, down], [0, 0, 1]], float)


def deviation(values: np.ndarray) -> float:
    """The standard deviation about zero that the median implies."""
    return max(MEDIAN_TO_DEVIATION * float(np.median(np.abs(values))) if values.size else 0, LEAST_DEVIATION)


def track(now: Sequence[Plane], before: Sequence[Plane], start: np.ndarray) -> list[np.ndarray]:
    """A map for each band. They share one, unless the target clearly moved otherwise, as with two cameras."""
    shared = register(now, before, start)
    if len(now) > 1:
        own, (height, width) = register(now[:1], before[:1], shared), now[0].values.shape
        slip = np.abs((own - shared) @ (width / 2, height / 2, 1)).max()
        if slip > SLIP and _misfit(now[0], before[0], own) < BETTER * _misfit(now[0], before[0], shared):
            return [own, register(now[1:], before[1:], shared)]
    return [shared] * len(now)


def register(now: Sequence[Plane], before: Sequence[Plane], start: np.ndarray) -> np.ndarray:
    """The map from each pixel of the bands as they are now to its place in the same bands before."""
    shape, found = now[0].values.shape, start
    middle = translation(shape[1] / 2, shape[0] / 2) @ np.diag([max(shape) / 2] * 2 + [1])
    for coarseness, steps in STEPS.items():
        stride = max(coarseness, int(np.ceil(np.sqrt(now[0].values.size / SAMPLES))))
        bands = [_Band(*pair, coarseness, stride) for pair in zip(now, before, strict=True)]
        rows, columns = np.indices(shape)[:, ::stride, ::stride]
        places = (np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(middle).T).astype(np.float32)
        for _ in range(steps):
            system = np.sum([band.normal_equations(found, places) for band in bands], 0)
            matrix = system[:6, :6] + (DAMPING * np.trace(system[:6, :6]) / 6 + 1) * np.eye(6)
            step = np.linalg.solve(matrix, system[:6, 6]).reshape(2, 3)
            found = found @ (np.eye(3) + np.vstack([step, np.zeros(3)]) @ np.linalg.inv(middle))
            if np.abs(step).max() < SETTLED * coarseness:
                break
    return found


def jump(now: Plane, before: Plane) -> np.ndarray:
    """The shift between two planes of one shape, however large, by phase correlation."""
    new, old = [(plane.values - blur(plane.values, 4)) * blur(plane.valid, 2) ** 4 for plane in (now, before)]
    taper = cv2.createHanningWindow(now.values.shape[::-1], cv2.CV_32F)
    return translation(*cv2.phaseCorrelate(new, old, taper)[0])


class _Band:
    """One band, blurred for one level, and its gradients at the places that are compared."""

    def __init__(self, now: Plane, before: Plane, coarseness: int, stride: int) -> None:
        sigma, self._stride = 0.8 * coarseness, stride
        smooth = blur(now.values, sigma)
        gradient = np.dstack([cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)])
        self._values, self._gradient = smooth[::stride, ::stride], gradient[::stride, ::stride]
        self._play = (self._gradient**2).sum(2) * (PLAY * coarseness) ** 2
        self._valid = _clear(now.valid, sigma)[::stride, ::stride] > 0.5
        self._before = np.dstack([blur(before.values, sigma), _clear(before.valid, sigma)])

    def normal_equations(self, found: np.ndarray, places: np.ndarray) -> np.ndarray:
        """For the six parameters of a further step, with the right-hand side as a seventh column."""
        sampled = warped(self._before, found @ np.diag([self._stride, self._stride, 1]), self._values.shape)
        used = self._valid & (sampled[..., 1] > 0.5)
        if not used.any():
            return np.zeros((7, 7))
        residual = self._values - sampled[..., 0]
        residual = (residual - np.median(residual[used])) * used
        # An edge is never quite where it was, and a few strong ones must not outvote the rest.
        variance = deviation(residual[used]) ** 2 + self._play[used]
        root_weight = 1 / np.sqrt(variance) / (1 + blur(residual**2, 1.5)[used] / variance / OUTLIER**2)
        jacobian = (self._gradient[used][:, :, None] * places[used][:, None]).reshape(-1, 6)
        terms = np.column_stack([jacobian, residual[used]])
        terms -= np.average(terms, axis=0, weights=root_weight**2)  # an offset is free
        terms = terms.astype(float) * root_weight[:, None]
        return terms.T @ terms


def _misfit(now: Plane, before: Plane, found: np.ndarray) -> float:
    """Of the detail, after a blur that leaves interpolation no noise to smooth away."""
    detail, old = (blur(plane.values, 1) - blur(plane.values, 3) for plane in (now, before))
    used = _clear(now.valid, 1) * warped(_clear(before.valid, 1), found, detail.shape) > 0.5
    change = np.abs(detail - warped(old, found, detail.shape, sharp=True))[used]
    return float(np.minimum(change, OUTLIER * deviation(change)).mean()) if change.size else np.inf


def _clear(valid: np.ndarray, sigma: float) -> np.ndarray:
    """One where a blur reads valid pixels only, and zero elsewhere."""
    square = np.ones((2 * round(1.5 * sigma) + 1,) * 2, np.uint8)
    return cv2.erode(valid.astype(np.uint8), square, borderValue=0).astype(np.float32)
