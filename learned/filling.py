"""Filling a cluster with TIR-Fill: its window, what the network sees of it, and the way back to counts."""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from prism.learned.thin_plate import thin_plate
from prism.learned.tir_fill import TirFill

MARGIN = 20  # the least context round a cluster
STEP = 32  # windows grow by this, so that PyTorch meets few shapes
LIMIT = 6  # in units; what is hotter or colder, the network sees as this
CANNY = (80, 160)  # the paper's thresholds, on eight bits that span four units


class View(NamedTuple):
    planes: np.ndarray  # the network's input
    level: float
    unit: float


def window_side(extent: int) -> int:
    return -(-(extent + 2 * MARGIN) // STEP) * STEP


def edges_of(picture: np.ndarray) -> np.ndarray:
    eight_bit = np.clip(128 + 64 * picture, 0, 255).astype(np.uint8)
    return cv2.Canny(cv2.GaussianBlur(eight_bit, (3, 3), 0), *CANNY) > 0


def view_of(smooth: np.ndarray, hole: np.ndarray) -> View:
    """What the network sees of a window that holds a smooth fill. A hot speck does not set its scale."""
    low, level, high = np.quantile(smooth[::2, ::2], (0.02, 0.5, 0.98))
    unit = (high - low) / 4
    picture = np.clip((smooth - level) / (unit or 1.0), -LIMIT, LIMIT).astype(np.float32)
    detail = 3 * (picture - cv2.blur(picture, (9, 9)))
    # The smooth fill keeps the outline of the hole from counting as an edge.
    return View(np.stack([picture, detail, hole, edges_of(picture) & ~hole], dtype=np.float32), level, unit)


def fill(network: TirFill, frame: np.ndarray, unknown: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    """The floats of the box (top, left, height, width) of a frame, with its unknown pixels filled."""
    inside, padding, kept = [], [], []
    for start, extent, length in zip(box[:2], box[2:], frame.shape, strict=True):
        side = window_side(extent)
        first = start - (side - extent) // 2
        inside.append(slice(max(first, 0), min(first + side, length)))
        padding.append((max(-first, 0), max(first + side - length, 0)))
        kept.append(slice(start - first, start - first + extent))
    hole = unknown[tuple(inside)]
    smooth = thin_plate(frame[None, *inside], hole)[0]
    smooth, hole = (np.pad(plane, padding, mode="symmetric") for plane in (smooth, hole))

    # The mean over the window as it is, mirrored, and both in negative, as the network was trained.
    turns = [(sign, direction) for sign in (1, -1) for direction in (1, -1)]
    views = [view_of(sign * smooth[:, ::direction], hole[:, ::direction]) for sign, direction in turns]
    planes = torch.from_numpy(np.stack([view.planes for view in views])).to(next(network.parameters()).device)
    with torch.inference_mode():
        changes = (network(planes).refined - planes[:, :1])[:, 0].cpu().numpy()
    corrections = [
        sign * view.unit * change[:, ::direction]
        for (sign, direction), view, change in zip(turns, views, changes, strict=True)
    ]
    return (smooth + np.mean(corrections, 0))[tuple(kept)]
