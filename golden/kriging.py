"""A second opinion on a fill: the likeliest one under the window's own power spectrum.

Patches see seven pixels at a time. The spectrum knows the directions and periods of the whole
neighbourhood, and how smoothly the optics carry a slope over the rim, so the two err differently.
"""

from collections.abc import Callable

import cv2
import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

from prism.common.masks import box_around
from prism.golden.priors.window import blur, grow, quantile

LIMIT = 250  # units; a fire would be all of the spectrum
MARGIN = 8  # pixels kept around the hole, beyond its own side
BORDER = 10  # pixels of ramp, which make the window periodic
FOCUS, LAG = 0.35, 0.7  # shares of the hole's side: how far out the spectrum listens, and what lags it keeps
ESTIMATES = 0.5  # the weight of the fill in the spectrum, beside the known pixels'
FLOOR = 0.02  # of the mean power
ROUNDS = 25
REAL = cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE

Operator = Callable[[np.ndarray], np.ndarray]


def kriging_change(filled: np.ndarray, hole: np.ndarray, known: np.ndarray) -> np.ndarray:
    """What to add to the hole's pixels to make them the mean of a Gaussian field, given the known ones."""
    margin = MARGIN + int(np.sqrt(np.count_nonzero(hole)))
    near = box_around(hole, margin)
    filled, hole, known = filled[near], hole[near], known[near]
    borders = [
        (BORDER, fft.next_fast_len(side + 2 * BORDER, real=True) - side - BORDER) for side in hole.shape
    ]
    plane = np.clip(filled, -LIMIT, LIMIT).astype(np.float32)
    plane = np.pad(plane, borders, "linear_ramp", end_values=plane.mean())
    hole, known = np.pad(hole, borders), np.pad(known, borders)
    precision = _precision(plane, hole, known)
    free = (~known & grow(hole, BORDER)).astype(np.float32)

    def filtering(gains: np.ndarray) -> Operator:
        # OpenCV's transforms are twice as fast as SciPy's, and pack a spectrum in their own way.
        packed = cv2.dft(fft.irfft2(gains.astype(float), plane.shape)).astype(np.float32)
        return lambda values: cv2.idft(cv2.mulSpectrums(cv2.dft(values), packed, 0), flags=REAL) * free

    covariance = 1 / (precision + quantile(precision, 0.01) + 1e-4).astype(np.float32)
    system = filtering(precision)
    return _conjugate_gradients(system, filtering(covariance), -system(plane))[hole]


def _precision(plane: np.ndarray, hole: np.ndarray, known: np.ndarray) -> np.ndarray:
    """One over the power spectrum around the hole. Gradients are nearly white, so theirs leaks little."""
    side = np.sqrt(np.count_nonzero(hole))
    taper = np.sqrt(_wide_blur(hole, 4 + FOCUS * side))
    taper *= blur(np.where(grow(~known, 2), ESTIMATES * ~grow(~known & ~hole, 2), 1), 1)
    power = (np.abs(fft.rfft2(np.gradient(plane) * taper)) ** 2).sum(0)
    down, right = fft.fftfreq(plane.shape[0])[:, None], fft.fftfreq(plane.shape[1])
    lags = (down * plane.shape[0]) ** 2 + (right * plane.shape[1]) ** 2
    power = fft.rfft2(fft.irfft2(power, plane.shape) * np.exp(-lags / (2 * (LAG * side) ** 2))).real.clip(0)
    laplacian = 4 - 2 * np.cos(2 * np.pi * down) - 2 * np.cos(2 * np.pi * right[: power.shape[1]])
    return (laplacian / (power / (power.mean() + 1e-12) + FLOOR)).astype(np.float32)


def _wide_blur(mask: np.ndarray, sigma: float) -> np.ndarray:
    """Of every fourth pixel, since the time of a blur grows with its width."""
    step = 4 if sigma > 16 else 1
    coarse = blur(grow(mask, step // 2)[::step, ::step], sigma / step)
    return coarse.repeat(step, 0).repeat(step, 1)[: mask.shape[0], : mask.shape[1]]


def _conjugate_gradients(system: Operator, preconditioner: Operator, residual: np.ndarray) -> np.ndarray:
    shape, size = residual.shape, residual.size

    def flat(operator: Operator) -> LinearOperator:
        return LinearOperator((size, size), lambda x: operator(x.reshape(shape)).ravel(), dtype=np.float32)

    return cg(flat(system), residual.ravel(), M=flat(preconditioner), rtol=1e-3, maxiter=ROUNDS)[0].reshape(
        shape
    )
