"""The host's work on one cluster: it studies the window once, and shows it to the engine in several views.

The views differ in orientation, in how the guide is toned and in what is subtracted. So do their errors,
and their mean is better than any of them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from prism.common.layer import BLIND, HOLE, VOID
from prism.common.level import pyramid
from prism.common.model import Job, Merge
from prism.common.settings import Settings
from prism.common.threads import at_once
from prism.golden.merge import merged
from prism.golden.normalise import saturated
from prism.golden.orientation import UPRIGHT, Orientation
from prism.golden.priors import Priors, analyse, registration, trend
from prism.golden.priors.ghosts import without_ghosts
from prism.golden.priors.guide_search import guidance, maps_of
from prism.golden.priors.lines import Line, long_lines
from prism.golden.priors.window import Band, Window, blur, continued

SMALL = 150  # pixels. The rim decides a smaller cluster, which gets one view and blank priors
EQUALISED_SHARE, EQUALISED_FOCUS = 0.7, 10.0
LOCAL_SIGMA, LOCAL_FLOOR, LOCAL_SIZE = 3.0, 4.0, 20.0


def plain(guide: np.ndarray, hole: np.ndarray) -> np.ndarray:
    return guide


def equalised(guide: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """With the tones in and around the hole spread evenly, as if lamps and sky elsewhere were not there."""
    around = blur(hole, EQUALISED_FOCUS)
    tones = np.percentile(guide[around > 0.04 * around.max()], np.linspace(0, 100, 9))
    # No step between them grows by more than 8, or a flat guide's noise would become its content.
    spread = np.cumsum(np.minimum(8 * np.diff(tones, prepend=tones[0]), 16))
    even = np.interp(guide, tones, spread - spread[4]).astype(np.float32)
    return EQUALISED_SHARE * even + (1 - EQUALISED_SHARE) * guide


def local_contrast(guide: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """Its shapes without its lighting."""
    detail = blur(guide, 0.6) - blur(guide, LOCAL_SIGMA)
    return LOCAL_SIZE * detail / np.sqrt(blur(detail**2, LOCAL_SIGMA) + LOCAL_FLOOR**2)


class View(NamedTuple):
    turn: Orientation
    tone: Callable[[np.ndarray, np.ndarray], np.ndarray]
    label_share: float  # of what the labels predict, that is subtracted


VIEWS = (
    View(UPRIGHT, plain, 0.0),
    View(Orientation(-1, -1, True), equalised, 0.5),
    View(Orientation(-1, 1), local_contrast, 0.0),
    View(Orientation(1, -1, True), equalised, 0.0),
    View(Orientation(1, -1), local_contrast, 0.5),
    View(Orientation(1, 1, True), plain, 0.5),
    View(Orientation(-1, -1), equalised, 0.0),
    View(Orientation(-1, 1, True), equalised, 0.5),
)


class Study(NamedTuple):
    guide: np.ndarray  # registered and cleaned, with a value at every pixel
    trust: float
    trend: np.ndarray
    priors: Priors | None
    lines: list[Line]


def study(job: Job, settings: Settings) -> Study:
    known, hole, seen = _masks(job)
    large = settings.as_published or int(hole.sum()) >= SMALL
    guide, trust = continued(job.guide, seen).astype(np.float32), float(job.guide[seen].any())
    if trust and (settings.weigh_reference or settings.register_locally):
        ours = registration.directions(saturated(job.value), known)
        theirs = registration.directions(guide, seen)
        if settings.weigh_reference:
            trust = registration.trust(ours, theirs, hole)
        if trust and large and settings.register_locally:
            guide = registration.warped(guide, registration.flow(ours, theirs))
    if trust and large and settings.erase_ghosts:
        guide = without_ghosts(guide, Window(Band.of(job.value, known), Band.of(guide, seen), hole))

    def predict() -> np.ndarray:
        if trust and settings.subtract_trend:
            return trust * trend.from_reference(job.value, known & seen, guide, hole)
        return np.zeros_like(guide)

    def infer() -> Priors | None:
        if not settings.has_priors:
            return None
        return analyse(
            job.value, trust * guide, known, hole, seen & (trust > 0), len(job.levels),
            spatial=large and settings.spatial_prior,
            edges=large and settings.edge_prior,
            texture=large and settings.texture_prior,
        )  # fmt: skip

    priors, predicted = at_once(infer, predict)
    structure = priors and priors.levels[0].structure
    lines = long_lines(structure.anchors) if structure and not settings.as_published else []
    return Study(guide, trust, predicted, priors, lines)


def views(job: Job, settings: Settings) -> tuple[list[Job], Merge]:
    """The jobs that stand for this one, and the function that makes one window of their results."""
    (known, hole, seen), found = _masks(job), study(job, settings)
    chosen = VIEWS[: settings.views if np.count_nonzero(hole) >= SMALL else 1]
    maps = None if found.priors is None else maps_of(found.priors, found.lines)
    by_label = np.zeros_like(found.trend)
    if found.priors and settings.subtract_trend and len(chosen) > 1:
        by_label = trend.from_labels(job.value - found.trend, known, found.priors.levels[0].posterior)
    toned = {tone: found.trust * tone(found.guide, hole) for tone in {view.tone for view in chosen}}
    trends, jobs = [found.trend + view.label_share * by_label for view in chosen], []
    for (turn, tone, _), predicted in zip(chosen, trends, strict=True):
        levels = job.levels if turn == UPRIGHT else pyramid(turn.planes(hole), tuple(job.passes))
        value, guide = (job.value - predicted) * known, saturated(toned[tone]) * seen
        flags = turn.planes(job.flags)
        priors = None if maps is None else guidance(maps, levels, flags, turn, settings)
        jobs.append(Job(levels, turn.planes(value), turn.planes(guide), flags, priors))

    def merge(windows: Sequence[np.ndarray]) -> np.ndarray:
        # The trend is the same in every view, so averaging takes nothing from it.
        fills = [
            np.where(hole, view.turn.back(window) + predicted, job.value) - found.trend
            for view, window, predicted in zip(chosen, windows, trends, strict=True)
        ]
        return found.trend + merged(fills, hole, known, found.lines, settings)

    return jobs, merge


def _masks(job: Job) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where the target is known, where it is to be filled, and where the reference is known."""
    return job.flags & (HOLE | VOID) == 0, job.flags & HOLE > 0, job.flags & BLIND == 0
