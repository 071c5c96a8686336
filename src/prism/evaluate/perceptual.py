"""LPIPS and FID of a benchmark's fills, over each cluster's box."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from prism import backbones
from prism.common.plan import make_plan
from prism.common.settings import Settings
from prism.evaluate.benchmark import Outcome
from prism.evaluate.cases import SMALLEST_FRAME
from prism.evaluate.scores import around, as_stored, peak
from prism.evaluate.summary import Record, estimate
from prism.learned.perceptual import Lpips, frechet_distance, pooled_features


def boxes_of(mask: np.ndarray) -> list[tuple[slice, ...]]:
    """Each cluster's box, or one round all the defects if none is a cluster, grown to what VGG-16 needs."""
    rows, columns = around(mask)
    whole = rows.start, columns.start, rows.stop - rows.start, columns.stop - columns.start
    boxes = [cluster.box for cluster in make_plan(mask, Settings()).clusters] or [whole]
    return [tuple(map(_grown, box[:2], box[2:], mask.shape)) for box in boxes]


def _grown(start: int, extent: int, length: int) -> slice:
    side = max(extent, SMALLEST_FRAME)
    first = min(max(start - (side - extent) // 2, 0), length - side)
    return slice(first, first + side)


class Judge:
    """Is shown each outcome in turn, and then adds its scores to the report."""

    def __init__(self, folder: Path | None):
        self._lpips, self._inception = Lpips(backbones.vgg(16, folder)), backbones.inception(folder)
        self._features: dict[str | None, list[np.ndarray]] = defaultdict(list)  # the truth's are under None

    def add(self, outcome: Outcome, names: Sequence[str]) -> None:
        """Record the LPIPS of the named fills, and keep their features for FID."""
        truth, mask, distances = outcome.case.truth, outcome.case.mask, []
        black, span = 0.0 if truth.dtype == np.uint8 else np.percentile(truth, 0.1), peak(truth)
        for box in boxes_of(mask):
            fills = (as_stored(truth[box], outcome.fills[name][box], mask[box]) for name in names)
            pictures = [np.clip((each - black) / span, 0, 1) * 2 - 1 for each in (truth[box], *fills)]
            distances.append(self._lpips(pictures[0], pictures[1:]))
            for name, picture in zip((None, *names), pictures, strict=True):
                self._features[name].append(pooled_features(self._inception, picture))
        for name, distance in zip(names, np.mean(distances, 0).tolist(), strict=True):
            outcome.record["results"][name]["lpips"] = distance

    def complete(self, report: Record) -> None:
        truth = np.array(self._features[None])
        rows = {
            name: {
                "lpips": estimate(case["results"][name]["lpips"] for case in report["cases"]),
                "fid": frechet_distance(truth, np.array(features)) if len(truth) > 1 else None,
            }
            for name, features in self._features.items()
            if name is not None
        }
        report["perceptual"] = {"boxes": len(truth), "methods": rows}
        del report["absent"]["LPIPS"], report["absent"]["FID"]
