"""Correcting frames with TIR-Fill in place of PRISM's search."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from prism.arrays import as_frame, as_mask
from prism.common.errors import PrismError
from prism.common.frame import mended
from prism.common.plan import Plan, make_plan
from prism.common.settings import Settings
from prism.golden.model import GOLDEN
from prism.learned.filling import fill
from prism.learned.levels import as_type
from prism.learned.tir_fill import TirFill

MAX_BOX = 1024 * 1024  # pixels in a cluster's bounding box
MAX_DEAD = 400 * 400  # and those of them that are in clusters, all of which the thin plate solves for at once


class TirFillCorrector:
    """Is called as ``prism.Corrector`` is. The model sees one band, so a reference guides nothing."""

    cycles = None

    def __init__(
        self,
        network: TirFill,
        mask: ArrayLike,
        reference_mask: ArrayLike | None = None,
        progress: Callable[[int, int], None] | None = None,
    ):
        self.network, self.progress = network, progress
        dead = as_mask(mask, "mask")
        other = np.zeros_like(dead) if reference_mask is None else as_mask(reference_mask, "mask", dead.shape)
        self._plans = {"target": _plan(dead, "target"), "reference": _plan(other, "reference")}

    def __call__(self, target: ArrayLike, reference: ArrayLike | None = None) -> np.ndarray:
        return self._repair(target, "target")

    def pair(self, target: ArrayLike, reference: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return self._repair(target, "target"), self._repair(reference, "reference")

    def _repair(self, given: ArrayLike, name: str) -> np.ndarray:
        plan = self._plans[name]
        frame = as_frame(given, name, plan.dead.shape)
        if (lost := ~np.isfinite(frame) & ~plan.dead).any():
            plan = _plan(plan.dead | lost, name)
        result = mended(frame, plan, GOLDEN).frame
        for done, cluster in enumerate(plan.clusters, 1):
            values = fill(self.network, result, plan.clustered, cluster.box)
            rows, columns = np.nonzero(cluster.hole)
            inside = values[rows - rows.min(), columns - columns.min()]
            result[cluster.window][cluster.hole] = as_type(inside, result.dtype)
            if self.progress:
                self.progress(done, len(plan.clusters))
        return result.astype(frame.dtype, copy=False)


def _plan(dead: np.ndarray, name: str) -> Plan:
    if dead.all():
        raise PrismError(f"every pixel of the {name} is defective, so there is nothing to fill from")
    plan = make_plan(dead, Settings())
    for top, left, height, width in (cluster.box for cluster in plan.clusters):
        box = plan.clustered[top : top + height, left : left + width]
        if box.size > MAX_BOX or np.count_nonzero(box) > MAX_DEAD:
            raise PrismError(
                f"the {name} has a cluster of {width}×{height}, and TIR-Fill takes up to {MAX_DEAD:,} dead "
                f"pixels in a box of {MAX_BOX:,}; PRISM takes any"
            )
    return plan
