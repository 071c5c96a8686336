"""The way of a cluster through a sequence of frames: what is kept of one, and how the next uses it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prism.common.frame import Band, Cutout, as_pixels, cut_out, filled
from prism.common.layer import VOID
from prism.common.matches import Matches
from prism.common.model import Model, Picture
from prism.common.plan import Cluster, can_guide
from prism.common.schedule import video_passes
from prism.common.settings import Settings
from prism.common.witnesses import pixels_of, witnesses


@dataclass(frozen=True)
class Past:
    """All that is kept of a cluster. Its size depends on the window alone."""

    matches: Sequence[Matches] = ()  # for each view
    picture: Picture | None = None
    mosaic: Any = None  # of what was measured, if motion is followed
    carried_error: np.ndarray | None = None  # NaN where nothing was carried


Pasts = dict[tuple[int, Hashable], Past]  # by band and by the name of the cluster


def next_frame(
    cluster: Cluster,
    target: Band,
    reference: Band | None,
    past: Past,
    model: Model,
    settings: Settings,
    keys: Sequence[int],
) -> Past:
    """Fills the cluster in the target, and gives what to keep for the frame after."""
    pixels, known, hole = target.frame[cluster.window], target.known(cluster), cluster.hole
    cluster, last, matches = _for_video(cluster, settings), past.picture, past.matches
    carried, sighting = np.zeros_like(hole), None
    if settings.follow_motion:
        bands = [(pixels, known)]
        if reference is not None and can_guide(alive := reference.known(cluster), known):
            bands.append((reference.frame[cluster.window], alive))
        sighting = model.follow(past.mosaic, bands, hole)
        carried = sighting.carried
        pixels[carried] = as_pixels(sighting.values, pixels.dtype)
        if sighting.is_cut:
            last, matches = None, ()
        elif last is not None:
            last = Picture(*map(sighting.moved, last))

    picture = None
    if (hole & ~carried).any():
        cutout = cut_out(cluster, target, reference, model, settings, carried if carried.any() else None)
        window, matches = filled(cutout.job, model, settings, keys, matches)
        cutout.paste(window)
        picture = _steadied(cutout, witnesses(hole, known), last, model, settings)
    if sighting is None:
        return Past(matches, picture)
    return Past(matches, picture, sighting.mosaic(pixels), sighting.error)


def _steadied(
    cutout: Cutout, tiles: np.ndarray, last: Picture | None, model: Model, settings: Settings
) -> Picture:
    """Blends the pasted fill with the last one, and gives the picture to keep."""
    pixels, job, places = cutout.pixels, cutout.job, pixels_of(tiles)
    picture, hole = Picture(pixels.copy(), job.guide, np.zeros(pixels.shape, int)), job.levels[0].hole
    # The hardware sees the witnesses as the engine holds them, not as they came.
    picture.target[places] = cutout.restore(job.value[places].ravel()).reshape(places[0].shape)
    if last is not None and len(tiles):
        picture = model.blend(picture, last, hole, places, cutout.scale, settings)
        pixels[hole] = as_pixels(picture.target[hole], pixels.dtype)
    # Another cluster's pixels must not be moved into this one.
    return picture._replace(
        target=np.where(job.flags & VOID, cutout.scale.centre, picture.target.astype(float))
    )


def _for_video(cluster: Cluster, settings: Settings) -> Cluster:
    passes = video_passes([level.passes for level in reversed(cluster.levels)], settings)
    levels = (
        replace(level, passes=count) for level, count in zip(cluster.levels, reversed(passes), strict=True)
    )
    return replace(cluster, levels=tuple(levels))
