"""Between a frame's own numbers and the ones that a network sees."""

import numpy as np


def roughness(frame: np.ndarray) -> float:
    """The usual step between neighbours: the unit in which enlargers see a frame. A fire barely moves it."""
    stride = max(1, frame.shape[0] // 512)
    rows = frame[::stride].astype(float), frame.T[::stride].astype(float)
    steps = np.concatenate([np.abs(np.diff(each)).ravel() for each in rows])
    if not steps.any():
        return 1.0
    return float(np.minimum(steps, np.quantile(steps, 0.99)).mean() or steps.mean())


def as_type(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Values as a frame of this type holds them. An overshoot saturates, and never wraps round."""
    if dtype.kind == "f":
        return np.clip(values, np.finfo(dtype).min, np.finfo(dtype).max).astype(dtype)
    limits = np.iinfo(dtype)
    return np.clip(np.rint(values), limits.min, np.nextafter(limits.max + 1.0, 0)).astype(dtype)
