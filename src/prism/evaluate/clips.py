"""Video made from a still case: the camera pans and turns over it, and a figure may walk through."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from prism.evaluate.cases import Case
from prism.evaluate.scores import around, peak

NOISE = 2 / 255  # of each band's full scale: a standard deviation, new in every frame
SCORED = 8  # frames after the cluster has been crossed, or after a still fill has settled


@dataclass(frozen=True)
class Shot:
    frames: int
    step: complex = 0  # pixels a frame that the scene moves: right, and down as the imaginary part
    turn: float = 0.0  # degrees a frame, about the middle of the frame
    walk: complex = 0  # the step of a figure that passes the middle of the cluster halfway through
    noise: float = NOISE

    def crossing(self, mask: np.ndarray) -> "Shot":
        """The same shot, for as long as the scene takes to cross the cluster, and ``SCORED`` frames more."""
        rows, columns = np.nonzero(mask)
        along = ((columns + 1j * rows) * np.conj(self.step)).real / abs(self.step) ** 2
        return replace(self, frames=int(np.ptp(along)) + 2 + SCORED)


def film(case: Case, shot: Shot, random: np.random.Generator) -> Iterator[Case]:
    """The frames of the shot. The last shows the case as it is; beyond its edges the scene is mirrored."""
    height, width = case.mask.shape
    bands = [(band.astype(np.float32), band.dtype, peak(band)) for band in (case.truth, case.reference)]
    for number in range(shot.frames):
        before = number + 1 - shot.frames
        shift = before * np.array([[0, 0, shot.step.real], [0, 0, shot.step.imag]])
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), before * shot.turn, 1) + shift
        figure = walker(case.mask, shot, number)
        frames = []
        for (scene, dtype, full_scale), tone in zip(bands, (0.97, 0.1), strict=True):
            frame: np.ndarray = cv2.warpAffine(
                scene, motion, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
            )
            if shot.walk:
                frame += figure * (np.quantile(scene[::4, ::4], tone) + (tone - 0.5) * full_scale / 4 - frame)
            frame += shot.noise * full_scale * random.standard_normal(frame.shape, np.float32)
            if dtype.kind != "f":
                frame = np.clip(np.rint(frame), np.iinfo(dtype).min, np.iinfo(dtype).max)
            frames.append(frame.astype(dtype))
        yield case._replace(truth=frames[0], reference=frames[1])


def walker(mask: np.ndarray, shot: Shot, number: int) -> np.ndarray:
    """How much of each pixel the figure covers in one frame. It is warm, and dark in the other band."""
    if not shot.walk:
        return np.zeros(mask.shape, np.float32)
    rows, columns = around(mask)
    middle = complex(columns.start + columns.stop, rows.start + rows.stop) / 2
    at = middle + (number - shot.frames / 2) * shot.walk
    y, x = np.ogrid[: mask.shape[0], : mask.shape[1]]
    return np.clip(6 * (1 - np.hypot((x - at.real) / 7, (y - at.imag) / 20)), 0, 1).astype(np.float32)
