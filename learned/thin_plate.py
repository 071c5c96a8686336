"""The smooth fill that TIR-Fill starts from: a thin plate under tension, pinned to the known pixels."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

TENSION = 0.5  # with none, the plate is biharmonic, and carries the noise at its rim far into the hole


def thin_plate(windows: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """Fill the same hole in each of (N, H, W) windows. The values under it are never read."""
    laplacian = sparse.kronsum(*map(_second_difference, hole.shape[::-1]), format="csr")
    unknown = np.flatnonzero(hole)
    rows = laplacian[unknown] @ laplacian + TENSION * laplacian[unknown]
    filled = np.where(hole, 0.0, windows).reshape(len(windows), -1)
    # The matrix is positive definite, so it needs no pivoting, and a symmetric ordering fills in least.
    factors = splu(rows[:, unknown].tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    filled[:, unknown] = factors.solve(-(rows @ filled.T)).T
    return filled.reshape(windows.shape)


def _second_difference(length: int) -> sparse.csr_array:
    difference = sparse.eye_array(length - 1, length, k=1) - sparse.eye_array(length - 1, length)
    return difference.T @ difference
