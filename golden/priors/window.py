"""One cluster's window on one level of the pyramid, and filters that read known pixels only."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from prism.common.masks import box_around, places_of

GRADIENT_SIGMA = 1.0
SLOPE_STEPS = 64  # to a unit a pixel
# A fire can be a hundred times the background. Values are bent beyond this size, never clipped.
KNEE = 100.0


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image.astype(np.float32, copy=False), (0, 0), sigma)


def grow(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * radius + 1,) * 2, np.uint8)).view(bool)


def distance_to(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance to the mask; very large if the mask is empty."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def nearest(known: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coordinates (2, n) of some unknown pixels, and of the known pixel that is nearest each."""
    rows, columns = box = box_around(~known, 1)
    found = ndimage.distance_transform_edt(~known[box], return_distances=False, return_indices=True)
    return places_of(wanted).T, np.stack(
        [found[0][wanted[box]] + rows.start, found[1][wanted[box]] + columns.start]
    )


def spread(plane: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A copy in which each unknown pixel repeats the nearest known one, of which there must be some."""
    plane = plane.copy()
    if not known.all():
        own, closest = nearest(known, ~known)
        plane[*own] = plane[*closest]
    return plane


def continued(plane: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The plane carried softly over its unknown pixels, so that no filter finds an edge around them."""
    if known.all() or not known.any():
        return plane
    return np.where(known, plane, blur(spread(plane, known), 2))


def quantile(values: np.ndarray, share: float) -> float:
    """As ``np.quantile``, which is five times as slow."""
    index, fraction = divmod(share * (values.size - 1), 1)
    upper = np.partition(values, int(index), axis=None)[int(index) :]
    return float(upper[0] + fraction * (upper[1:].min() - upper[0]) if fraction else upper[0])


def lookup(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mask at points (..., 2), rounded to pixels; False outside the window."""
    inside = ((points > -0.5) & (points < np.array(mask.shape) - 0.5)).all(-1)
    pixels = np.rint(np.where(inside[..., None], points, 0)).astype(int)
    return inside & mask[pixels[..., 0], pixels[..., 1]]


def _children(image: np.ndarray) -> np.ndarray:
    image = np.pad(image, [(0, side % 2) for side in image.shape], mode="edge")
    return np.stack([image[y::2, x::2] for y in (0, 1) for x in (0, 1)])


@dataclass(frozen=True)
class Band:
    """A band's values, in which each unknown pixel repeats the nearest known one."""

    values: np.ndarray
    known: np.ndarray
    noise: float  # standard deviation of its white noise

    @classmethod
    def of(cls, values: np.ndarray, known: np.ndarray) -> "Band":
        if not known.any():
            return cls(np.zeros(known.shape, np.float32), known, 0.0)
        values = KNEE * np.arcsinh(spread(values, known).astype(np.float32) / KNEE)
        # Immerkær's kernel (1996) cancels edges and has a gain of 6 on noise; 0.6745 σ is a median deviation.
        second = np.array([1, -2, 1], np.float32)
        residue = cv2.sepFilter2D(values, -1, second, second)[~grow(~known, 1)]
        return cls(values, known, quantile(np.abs(residue), 0.5) / (6 * 0.6745) if residue.size else 0.0)

    def halved(self) -> "Band":
        return Band(_children(self.values).mean(0), _children(self.known).min(0), self.noise / 2)

    def mean(self, image: np.ndarray, sigma: float) -> np.ndarray:
        """A Gaussian mean of `image` over this band's known pixels."""
        weight = self.known + np.float32(1e-3)
        return blur(image * weight, sigma) / blur(weight, sigma)

    @cached_property
    def interior(self) -> np.ndarray:
        """Where a gradient can be measured: the pixel and its eight neighbours are known."""
        return ~grow(~self.known, 1)

    @cached_property
    def gradient(self) -> np.ndarray:
        """(h, w, 2), in units a pixel."""
        smooth = self.mean(self.values, GRADIENT_SIGMA)
        return np.dstack([cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)])

    @cached_property
    def magnitude(self) -> np.ndarray:
        return np.hypot(self.gradient[..., 0], self.gradient[..., 1])

    @cached_property
    def slopes(self) -> tuple[np.ndarray, ...]:
        """The gradient's x and y as OpenCV's Canny takes them: in 16 bits, and zero far from known pixels."""
        measured = grow(self.interior, 1)
        return tuple(
            (self.gradient[..., axis] * SLOPE_STEPS).clip(-16000, 16000).astype(np.int16) * measured
            for axis in (1, 0)
        )

    @cached_property
    def picture(self) -> np.ndarray:
        """The 8-bit image that OpenCV's detectors need."""
        return np.clip(128 + 1.25 * self.values, 0, 255).astype(np.uint8)


@dataclass(frozen=True)
class Window:
    target: Band
    reference: Band
    hole: np.ndarray
    level: int = 0

    def halved(self) -> "Window":
        return Window(
            self.target.halved(), self.reference.halved(), _children(self.hole).max(0), self.level + 1
        )

    @cached_property
    def blind(self) -> np.ndarray:
        """Where the target's edges must be inferred: the hole, and the rim whose gradient it spoils."""
        return grow(self.hole, 1)

    @cached_property
    def distance(self) -> np.ndarray:
        """Each pixel's distance to the blind region."""
        return distance_to(self.blind)
