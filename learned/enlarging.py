"""Enlarging one frame of any type and size. Only a network brings in PyTorch."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from prism.learned import upsamplers
from prism.learned.levels import as_type, roughness
from prism.learned.tiles import Box, tiled

if TYPE_CHECKING:
    from prism.learned.enlarger import Enlarger

Progress = Callable[[float], object]  # gets the share of the frame that has just been finished

FILTER_TILE = 512
BAND = 256  # rows that return to the frame's own type at a time


def by_filter(name: str, scale: int, frame: np.ndarray, progress: Progress | None = None) -> np.ndarray:
    def enlarge(pixels: np.ndarray, box: Box) -> np.ndarray:
        return upsamplers.upsample(name, scale, pixels)

    result = _enlarged(enlarge, frame, 1.0, scale, FILTER_TILE, 2 * upsamplers.REACH, progress)
    if name in upsamplers.ZERO_INSERTION:
        result[::scale, ::scale] = frame  # exactly, also in types that are wider than the arithmetic
    return result


def by_network(network: "Enlarger", frame: np.ndarray, progress: Progress | None = None) -> np.ndarray:
    import torch

    device = next(network.parameters()).device

    def enlarge(pixels: np.ndarray, box: Box) -> np.ndarray:
        planes = torch.from_numpy(np.stack([pixels, *places(frame.shape, box)]))
        with torch.inference_mode():
            return network(planes[None].to(device))[0, 0].cpu().numpy()

    return _enlarged(enlarge, frame, roughness(frame), network.scale, network.tile, network.margin, progress)


def places(shape: tuple[int, ...], box: Box, step: float = 1) -> list[np.ndarray]:
    """The column and the row of each square of ``step`` pixels in a box, from −1 to 1 across the frame."""
    rows, columns = (
        (span.start + (np.arange(round((span.stop - span.start) / step)) + 0.5) * step) * 2 / length - 1
        for span, length in zip(box, shape, strict=True)
    )
    return list(np.meshgrid(columns.astype(np.float32), rows.astype(np.float32)))


def shrunk(frame: np.ndarray, scale: int) -> tuple[np.ndarray, np.ndarray]:
    """A frame shrunk by antialiased bicubic, in its own type, and the part of it that was shrunk."""
    rows, columns = (length // scale for length in frame.shape)
    truth, level = frame[: scale * rows, : scale * columns], _level(frame)
    small = upsamplers.resize(truth.astype(float) - level, (rows, columns))
    return as_type(small.astype(float) + level, frame.dtype), truth


def _level(frame: np.ndarray) -> float:
    """Taken off before the arithmetic, so that single precision is spent on the signal, not the pedestal."""
    return float(np.median(frame[::4, ::4].astype(float)))


def _enlarged(
    enlarge: Callable[[np.ndarray, Box], np.ndarray],
    frame: np.ndarray,
    unit: float,
    scale: int,
    tile: int,
    margin: int,
    progress: Progress | None,
) -> np.ndarray:
    level = _level(frame)

    def enlarge_box(box: Box) -> np.ndarray:
        return enlarge(((frame[box].astype(float) - level) / unit).astype(np.float32), box)

    values = tiled(enlarge_box, frame.shape, scale, tile, margin, progress)
    result = np.empty(values.shape, frame.dtype)
    for top in range(0, len(result), BAND):
        result[top : top + BAND] = as_type(values[top : top + BAND].astype(float) * unit + level, frame.dtype)
    return result
