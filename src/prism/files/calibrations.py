"""Gain and offset on disk: an NPZ archive of ``version``, ``gain`` and ``offset``."""

from collections.abc import Callable
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from prism.common.errors import PrismError
from prism.detect.calibration import Calibration
from prism.files.formats import npz
from prism.files.frames import only_frame
from prism.files.stack import Layout, reading, size_of

VERSION = 1
MAX_HELD_PIXELS = 1 << 23  # larger maps are read for each frame, and take no memory during its repair


def read_calibration(path: Path, shape: tuple[int, int]) -> Callable[[np.ndarray], np.ndarray]:
    """The function that calibrates a frame, and may overwrite it."""
    calibration = _read(path, shape)
    if calibration.gain.size <= MAX_HELD_PIXELS:
        return calibration.apply

    def in_place(frame: np.ndarray) -> np.ndarray:
        frame = np.require(frame, requirements="W")  # its reader still holds it, so it is used again
        frame[...] = _read(path, shape).apply(frame)
        return frame

    return in_place


def _read(path: Path, shape: tuple[int, int]) -> Calibration:
    maps = []
    with reading(path, "is not a calibration from `prism detect`"):
        with path.open("rb") as file:
            if not is_zipfile(file):
                raise ValueError("not an NPZ archive")
        with np.load(path) as archive:
            if archive.zip.getinfo("version.npy").file_size > 1024 or archive["version"] != VERSION:
                raise PrismError(f"{path}: is not of version {VERSION}; run `prism detect` again")
        for name in ("gain", "offset"):
            stack = npz.read(path, Layout(), name)
            if stack.shape != shape:
                raise PrismError(f"{path}: is {size_of(stack.shape)}, but the frames are {size_of(shape)}")
            maps.append(only_frame(stack))
    if not all(np.isfinite(each).all() for each in maps):
        raise PrismError(f"{path}: holds NaN or infinity")
    return Calibration(*(each.astype(np.result_type(each, np.float32), copy=False) for each in maps))


def write_calibration(path: Path, calibration: Calibration) -> None:
    np.savez(path, version=VERSION, gain=calibration.gain, offset=calibration.offset)
