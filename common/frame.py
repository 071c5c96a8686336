"""The way of a frame: small defects first, then each cluster's window in and its fill out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from prism.common.layer import BLIND, HOLE, VOID, inside
from prism.common.level import HALF, PATCH, pyramid
from prism.common.matches import Matches
from prism.common.model import Job, Merge, Model, Places, Scale
from prism.common.plan import Cluster, Plan, can_guide
from prism.common.settings import Settings
from prism.common.threads import ordered_map

MEND_BATCH = 1 << 14

Paste = Callable[[Sequence[np.ndarray]], None]


class Band(NamedTuple):
    """A frame whose small defects are mended, and its plan."""

    frame: np.ndarray
    plan: Plan

    def known(self, cluster: Cluster) -> np.ndarray:
        """The pixels of a window, of either band's, that belong to no cluster of this one."""
        return ~self.plan.clustered[cluster.window]


def mended(frame: np.ndarray, plan: Plan, model: Model) -> Band:
    """A copy of the frame through the small-defect filter."""
    result = np.array(frame, dtype=frame.dtype.newbyteorder("="), order="C")
    for places, around, good in neighbourhoods(plan):
        samples, undo = model.samples(result.ravel()[around], good)
        result[places] = as_pixels(undo(model.mend(samples, good)[:, None])[:, 0], result.dtype)
    return Band(result, plan)


def neighbourhoods(plan: Plan) -> Iterator[tuple[Places, np.ndarray, np.ndarray]]:
    """Small defects in batches: their places, the flat indices of each one's 7×7, and which are good."""
    height, width = plan.dead.shape
    down, right = np.divmod(np.arange(PATCH * PATCH), PATCH)
    for start in range(0, len(plan.small), MEND_BATCH):
        y, x = plan.small[start : start + MEND_BATCH].T
        rows, columns = y[:, None] + down - HALF, x[:, None] + right - HALF
        good = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        around = np.where(good, rows * width + columns, 0)
        yield (y, x), around, good & ~plan.dead.ravel()[around]


@dataclass(frozen=True)
class Cutout:
    """A cluster's window: its pixels, which are a view of the frame, and the job that they make."""

    pixels: np.ndarray
    job: Job
    scale: Scale  # in the frame's own units
    restore: Callable[[np.ndarray], np.ndarray]  # from a row of the job's values to pixels

    def paste(self, window: np.ndarray) -> None:
        hole = self.job.levels[0].hole
        self.pixels[hole] = self.restore(window[hole])


def cut_out(
    cluster: Cluster,
    target: Band,
    reference: Band | None,
    model: Model,
    settings: Settings,
    carried: np.ndarray | None = None,
) -> Cutout:
    """Every other cluster is void in the window, so the order of clusters does not matter.

    Pixels of the hole that are ``carried`` already have a value, and count as known.
    """
    pixels, known, levels = target.frame[cluster.window], target.known(cluster), cluster.levels
    if carried is not None:
        known = known | carried
        levels = pyramid(cluster.hole & ~carried, tuple(level.passes for level in reversed(levels)))
    samples, undo = _window_samples(pixels, known, model)
    value, scale = model.normalise_target(samples, known, settings)
    guide, seen = np.zeros_like(value), np.ones_like(known)
    if reference is not None and can_guide(alive := reference.known(cluster), known):
        samples, _ = _window_samples(reference.frame[cluster.window], alive, model)
        guide = model.normalise_reference(samples, alive, settings)
        shift = model.align(value, known, guide, alive, settings)
        guide, seen = shifted(guide, shift), shifted(alive, shift)
    hole = levels[0].hole
    void = ~known & ~hole
    flags = (HOLE * hole + BLIND * (void | ~seen) + VOID * void).astype(np.uint8)

    def restore(values: np.ndarray) -> np.ndarray:
        return as_pixels(undo(model.restore(values, scale, settings)[None])[0], pixels.dtype)

    marks = (scale.centre, scale.centre + scale.spread, scale.lowest, scale.highest)
    centre, above, lowest, highest = undo(np.array([marks]))[0].tolist()
    own_scale = Scale(centre, above - centre, lowest, highest)
    return Cutout(pixels, Job(levels, value, guide * ~void, flags), own_scale, restore)


def views_of(job: Job, model: Model, settings: Settings) -> tuple[list[Job], Merge]:
    """The jobs that an engine gets for this one, and the function that makes one window of their fills."""
    return model.views(job, settings) if settings.needs_host else ([job], itemgetter(0))


def filled(
    job: Job, model: Model, settings: Settings, keys: Sequence[int], last: Sequence[Matches] = ()
) -> tuple[np.ndarray, list[Matches]]:
    """The job's window with its hole filled, and each view's matches, which may start from ``last``."""
    jobs, merge = views_of(job, model, settings)

    def fill_view(index: int) -> tuple[np.ndarray, Matches]:
        view = replace(jobs[index], matches=last[index]) if index < len(last) else jobs[index]
        runs = []
        for key in keys:
            layers = model.fill(view, settings, key)
            runs.append(inside(layers[0].value))
        return _mean(runs), Matches(layers[0].level.corner, layers[0].offsets)

    windows, matches = zip(*ordered_map(fill_view, range(len(jobs))), strict=True)
    return merge(windows), list(matches)


def fill_cluster(
    cluster: Cluster,
    target: Band,
    reference: Band | None,
    model: Model,
    settings: Settings,
    keys: Sequence[int],
) -> None:
    cutout = cut_out(cluster, target, reference, model, settings)
    cutout.paste(filled(cutout.job, model, settings, keys)[0])


def cut_views(
    cluster: Cluster, target: Band, reference: Band | None, model: Model, settings: Settings
) -> list[tuple[Job, Paste]]:
    """For an engine outside this process: each job, and the function that takes its runs' windows.

    The last of those to be called pastes.
    """
    cutout = cut_out(cluster, target, reference, model, settings)
    jobs, merge = views_of(cutout.job, model, settings)
    windows: dict[int, np.ndarray] = {}

    def collect(index: int, runs: Sequence[np.ndarray]) -> None:
        windows[index] = _mean(runs)
        if len(windows) == len(jobs):
            cutout.paste(merge([windows[view] for view in range(len(jobs))]))

    return [(view, partial(collect, index)) for index, view in enumerate(jobs)]


def cut(
    cluster: Cluster, target: Band, reference: Band | None, model: Model, settings: Settings
) -> tuple[Job, Paste]:
    """The cluster in its first view alone."""
    return cut_views(cluster, target, reference, model, settings.changed(views=1))[0]


def shifted(plane: np.ndarray, shift: tuple[int, int]) -> np.ndarray:
    """The plane moved down and right, with zeros behind it."""
    reach = max(map(abs, shift))
    top, left = reach - shift[0], reach - shift[1]
    return np.pad(plane, reach)[top : top + plane.shape[0], left : left + plane.shape[1]]


def _window_samples(
    pixels: np.ndarray, good: np.ndarray, model: Model
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    samples, undo = model.samples(pixels.reshape(1, -1), good.reshape(1, -1))
    return samples.reshape(pixels.shape), undo


def _mean(runs: Sequence[np.ndarray]) -> np.ndarray:
    return runs[0] if len(runs) == 1 else as_pixels(np.mean(runs, axis=0), runs[0].dtype)


def as_pixels(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f" or values.dtype.kind != "f":
        return values.astype(dtype)
    # The largest 64-bit integers round up out of their range as floats.
    return np.minimum(np.rint(values), np.nextafter(np.iinfo(dtype).max + 1.0, 0)).astype(dtype)
