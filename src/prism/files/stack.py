"""What every format offers: equal frames, read one at a time."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prism.common.errors import PrismError
from prism.common.limits import MAX_PIXELS

Frames = Iterator[np.ndarray]


@dataclass(frozen=True)
class Layout:
    """What the user states because a file does not."""

    frame_axis: int | None = None
    raw_shape: tuple[int, int] | None = None
    raw_dtype: np.dtype | None = None
    raw_header: int = 0
    raw_frame_header: int = 0


@dataclass(frozen=True)
class Stack:
    """Frames of one shape and type on disk. It holds no pixels and no open file."""

    path: Path
    count: int
    shape: tuple[int, int]
    dtype: np.dtype
    read: Callable[[], Frames]
    """Yields the frames as stored, with any colour channels last."""
    rewrite: Callable[[Path, Frames], None] | None = None
    """Writes a copy that differs in its pixels alone."""
    format: str = ""
    files: tuple[Path, ...] = ()
    """Every file that is read."""
    parts: tuple["Stack", ...] = ()
    """For a folder, the stack in each file."""
    max_pixels: int = MAX_PIXELS

    def __post_init__(self) -> None:
        check_size(self.path, self.shape, self.max_pixels)
        if self.dtype.kind not in "buif":
            raise PrismError(f"{self.path}: holds {self.dtype} values, not real numbers")
        if self.count < 1:
            raise PrismError(f"{self.path}: holds no frame")
        object.__setattr__(self, "dtype", self.dtype.newbyteorder("="))

    def __iter__(self) -> Frames:
        frames = self.read()
        for index in range(self.count):
            with reading(self.path, f"is cut short or damaged at frame {index + 1} of {self.count}"):
                frame = next(frames)
            yield frame.astype(self.dtype, copy=False)

    @property
    def array_shape(self) -> tuple[int, ...]:
        return self.shape if self.count == 1 else (self.count, *self.shape)

    def describe(self) -> str:
        return f"{size_of(self.shape)} {self.dtype}"


def size_of(shape: tuple[int, ...]) -> str:
    """Width by height, as detectors are named."""
    return f"{shape[1]}×{shape[0]}"


def check_size(path: Path, shape: tuple[int, ...], limit: int = MAX_PIXELS) -> None:
    if min(shape) < 1:
        raise PrismError(f"{path}: frames of {size_of(shape)} hold no pixel")
    if shape[0] * shape[1] > limit:
        raise PrismError(f"{path}: frames of {size_of(shape)} are over the limit of {limit:,} pixels")


def truncated(path: Path, whole_frames: int, count: int | None = None) -> PrismError:
    total = f" of {count}" if count else ""
    return PrismError(f"{path}: is cut short: it ends in frame {whole_frames + 1}{total}")


@contextmanager
def reading(path: Path, problem: str) -> Iterator[None]:
    """Turn whatever a format's library raises, warns of or logs into one line that names the file."""
    logged = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except PrismError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise PrismError(f"{path}: {problem} ({cause[:200]})") from error
    finally:
        logging.disable(logged)
