"""How close a fill comes to the truth."""

from typing import NamedTuple

import numpy as np
from skimage.metrics import structural_similarity

CONTEXT = 8  # pixels around the defects that SSIM's window and the gradients may read
LEAST_SQUARED_ERROR = 1e-6  # in counts; keeps the PSNR of a perfect fill finite


class Scores(NamedTuple):
    psnr: float  # dB, over the defective pixels
    ssim: float  # over the defective pixels
    cc: float  # Pearson's correlation over their bounding box; NaN where that is flat
    detail: float  # the fill's mean gradient over the truth's; NaN where the truth is flat


def around(mask: np.ndarray, margin: int = 0) -> tuple[slice, slice]:
    """The bounding box of the mask's pixels, grown by ``margin`` as far as the frame allows."""
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    return (
        slice(max(0, int(rows[0]) - margin), min(mask.shape[0], int(rows[-1]) + 1 + margin)),
        slice(max(0, int(columns[0]) - margin), min(mask.shape[1], int(columns[-1]) + 1 + margin)),
    )


def peak(truth: np.ndarray) -> float:
    """The full scale of a frame. Deeper frames seldom fill their type, so theirs is what they span."""
    if truth.dtype == np.uint8:
        return 255.0
    return float(np.ptp(np.percentile(truth, [0.1, 99.9])))


def as_stored(truth: np.ndarray, fill: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The fill as the truth's type would hold it, with the truth outside the mask, in float64."""
    fill = fill.astype(float)
    if np.issubdtype(truth.dtype, np.integer):
        limits = np.iinfo(truth.dtype)
        fill = np.clip(np.rint(fill), limits.min, limits.max)
    return np.where(mask, fill, truth)


def psnr(errors: np.ndarray, full_scale: float, dtype: np.dtype) -> float:
    count = 1.0 if np.issubdtype(dtype, np.integer) else full_scale / 255  # floats may have any unit
    return float(10 * np.log10(full_scale**2 / max(np.mean(errors**2), LEAST_SQUARED_ERROR * count**2)))


def score(truth: np.ndarray, fill: np.ndarray, mask: np.ndarray) -> Scores:
    """Score the pixels of ``fill`` where the boolean ``mask`` is set."""
    full_scale, near, dtype = peak(truth), around(mask, CONTEXT), truth.dtype
    fill = as_stored(truth[near], fill[near], mask[near])
    truth, mask = truth[near].astype(float), mask[near]
    box = around(mask)
    _, similarity = structural_similarity(truth, fill, data_range=full_scale, full=True)
    fill_detail, true_detail = (np.hypot(*np.gradient(image))[mask].mean() for image in (fill, truth))
    varies = np.ptp(truth[box]) > 0 and np.ptp(fill[box]) > 0
    return Scores(
        psnr=psnr((truth - fill)[mask], full_scale, dtype),
        ssim=float(similarity[mask].mean()),
        cc=float(np.corrcoef(truth[box].ravel(), fill[box].ravel())[0, 1]) if varies else np.nan,
        detail=float(fill_detail / true_detail) if true_detail else np.nan,
    )
