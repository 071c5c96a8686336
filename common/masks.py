"""Where a mask is set, many times sooner than ``np.argwhere`` says it."""

import cv2
import numpy as np


def places_of(mask: np.ndarray) -> np.ndarray:
    """The (row, column) of each set pixel, in raster order."""
    return np.stack(np.divmod(np.flatnonzero(mask), mask.shape[1]), axis=1)


def box_around(mask: np.ndarray, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns that hold a boolean mask and a margin."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
