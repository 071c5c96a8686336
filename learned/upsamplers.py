"""Enlarging by fixed filters, with no PyTorch. Frames are floats, on the last two axes.

The three zero-insertion upsamplers follow section 5.1 of the FusionNet paper. They keep sample (i, j) at
(2i, 2j), which is half an output pixel up and left of where bicubic and the networks put it.
"""

from collections.abc import Callable
from functools import wraps

import numpy as np
from PIL import Image
from scipy import ndimage

Upsampler = Callable[[np.ndarray], np.ndarray]

REACH = 4  # input pixels that an output of any of these filters depends on, each way

BILINEAR = np.outer([1, 2, 1], [1, 2, 1]) / 4
MALVAR_DIAGONAL = (
    np.array(
        [[0, 0, -1.5, 0, 0], [0, 2, 0, 2, 0], [-1.5, 0, 6, 0, -1.5], [0, 2, 0, 2, 0], [0, 0, -1.5, 0, 0]]
    )
    / 8
)
MALVAR_MAIN = (
    np.array([[0, 0, -1, 0, 0], [0, 0, 2, 0, 0], [-1, 2, 4, 2, -1], [0, 0, 2, 0, 0], [0, 0, -1, 0, 0]]) / 8
)
MENON_ROW = np.array([[0, 0.5, 0, 0.5, 0]]) + np.array([[-0.25, 0, 0.5, 0, -0.25]])
MENON_DECISION = np.array(
    [[0, 0, 1, 0, 1], [0, 0, 0, 1, 0], [0, 0, 3, 0, 3], [0, 0, 0, 1, 0], [0, 0, 1, 0, 1]]
)


def _by_zero_insertion(estimate: Upsampler) -> Upsampler:
    """Give ``estimate`` the zero-inserted frame, with its border repeated, and keep the true samples."""

    @wraps(estimate)
    def upsample(frame: np.ndarray) -> np.ndarray:
        padded = np.pad(frame, [(0, 0)] * (frame.ndim - 2) + [(REACH, REACH)] * 2, mode="edge")
        sparse = np.zeros((*padded.shape[:-2], 2 * padded.shape[-2], 2 * padded.shape[-1]), frame.dtype)
        sparse[..., ::2, ::2] = padded
        result = estimate(sparse)[..., 2 * REACH : -2 * REACH, 2 * REACH : -2 * REACH]
        result[..., ::2, ::2] = frame
        return result

    return upsample


def _convolve(frame: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return ndimage.convolve(frame, kernel[(None,) * (frame.ndim - 2)])


def _quincunx(sparse: np.ndarray) -> np.ndarray:
    """Estimate the sites diagonal to the samples, which leaves the pattern of a Bayer mosaic's green."""
    sparse[..., 1::2, 1::2] = _convolve(sparse, MALVAR_DIAGONAL)[..., 1::2, 1::2]
    return sparse


def _completed(quincunx: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    estimate[..., 1::2, 1::2] = quincunx[..., 1::2, 1::2]
    return estimate


@_by_zero_insertion
def bilinear(sparse: np.ndarray) -> np.ndarray:
    return _convolve(sparse, BILINEAR)


@_by_zero_insertion
def malvar(sparse: np.ndarray) -> np.ndarray:
    quincunx = _quincunx(sparse)
    return _completed(quincunx, _convolve(quincunx, MALVAR_MAIN))


@_by_zero_insertion
def menon(sparse: np.ndarray) -> np.ndarray:
    quincunx = _quincunx(sparse)
    across, down = _convolve(quincunx, MENON_ROW), _convolve(quincunx, MENON_ROW.T)
    cost_across = _convolve(np.abs(across - np.roll(across, -2, -1)), MENON_DECISION)
    cost_down = _convolve(np.abs(down - np.roll(down, -2, -2)), MENON_DECISION.T)
    return _completed(quincunx, np.where(cost_across <= cost_down, across, down))


ZERO_INSERTION = {"bilinear": bilinear, "malvar": malvar, "menon": menon}
RESAMPLING = {"bicubic": Image.Resampling.BICUBIC, "lanczos": Image.Resampling.LANCZOS}
FILTERS = (*RESAMPLING, *ZERO_INSERTION)


def resize(frame: np.ndarray, shape: tuple[int, ...], name: str = "bicubic") -> np.ndarray:
    """Pillow's resampling of one frame: pixel centres stay in place, and shrinking is antialiased."""
    picture = Image.fromarray(frame.astype(np.float32))
    return np.asarray(picture.resize((shape[1], shape[0]), RESAMPLING[name]))


def upsample(name: str, scale: int, frame: np.ndarray) -> np.ndarray:
    if name in RESAMPLING:
        return resize(frame, (scale * frame.shape[0], scale * frame.shape[1]), name)
    doubled = ZERO_INSERTION[name](frame)
    return doubled if scale == 2 else upsample(name, scale // 2, doubled)
