"""The generated frames and files on which speed is measured. Nothing was tuned to them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from prism.evaluate.cases import Case
from prism.evaluate.clusters import blob
from prism.evaluate.scene import CLUSTER_CORNER, dual_band_scene
from prism.files.destinations import destination_for
from prism.files.frames import stack_holding

SEED = 7  # not the demo's
SCATTERED = 0.003
NOISE = 4  # counts


def street() -> Case:
    """640×512, with a 140×128 cluster."""
    return dual_band_scene(SEED)


def eight_bit() -> Case:
    case = street()
    truth, reference = (
        np.interp(band, np.percentile(band, (0.1, 99.9)), (0, 255)).astype(np.uint8)
        for band in (case.truth, case.reference)
    )
    return case._replace(truth=truth, reference=reference)


def resized(shape: tuple[int, int], cluster: tuple[int, int]) -> Case:
    """The street, cropped or mirrored to another shape, with another cluster in the middle."""
    case, (top, left) = street(), CLUSTER_CORNER
    truth, reference = (
        np.pad(band[top:, left:], [(0, side) for side in shape], "symmetric")[: shape[0], : shape[1]].copy()
        for band in (case.truth, case.reference)
    )
    corner = (shape[0] - cluster[0]) // 2, (shape[1] - cluster[1]) // 2
    return case._replace(truth=truth, reference=reference, mask=defects(shape, [(*corner, *cluster)]))


def defects(
    shape: tuple[int, ...], boxes: Sequence[tuple[int, int, int, int]], scattered: float = 0
) -> np.ndarray:
    """A mask with a cluster in each box (top, left, height, width)."""
    random = np.random.default_rng([SEED, len(boxes)])
    mask = random.random(shape, np.float32) < scattered
    for top, left, height, width in boxes:
        mask[top : top + height, left : left + width] |= blob((height, width), random)
    return mask


def detector() -> tuple[np.ndarray, np.ndarray]:
    """Masks for both bands of the street: seven clusters, a dead row and column, and scattered pixels."""
    shape = street().mask.shape
    first = [(60, 80, 64, 70), (300, 420, 54, 48), (0, 300, 36, 43), (400, 100, 27, 31), (200, 620, 19, 20)]
    target = defects(shape, first, SCATTERED)
    target[150] = target[:, 540] = True
    return target, defects(shape, [(320, 440, 36, 43), (440, 260, 19, 20)], SCATTERED)


def footage(frame: np.ndarray, count: int, pan: int = 0) -> Iterable[np.ndarray]:
    """Frames with fresh noise, which move by ``pan`` columns each."""
    noise = np.random.default_rng(SEED).normal(0, NOISE, frame.shape).round()
    for index in range(count):
        yield (np.roll(frame, pan * index, 1) + np.roll(noise, 7 * index, 0)).clip(0).astype(frame.dtype)


def save(path: Path, frame: np.ndarray, count: int = 1, pan: int = 0) -> None:
    """The frame itself, or footage of it, in the format that the suffix names."""
    destination = destination_for(path, replace(stack_holding(path, frame), count=count))
    destination.write(path.parent, iter(footage(frame, count, pan) if count > 1 else [frame]))
