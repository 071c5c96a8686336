"""The way of a cluster through a sequence of frames: what is kept of one, and how the next uses it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from prism.common.frame import Band, as_pixels, cut_out, filled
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
    carried_error: np.ndarray | None = field(default=None, repr=False)  # NaN where nothing was carried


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

    picture, missing = None, hole & ~carried
    if missing.any():
        cutout = cut_out(cluster, target, reference, model, settings, carried if carried.any() else None)
        window, matches = filled(cutout.job, model, settings, keys, matches)
        cutout.paste(window)
        # The hardware sees the witnesses as the engine holds them, not as they came.
        picture = Picture(pixels.copy(), cutout.job.guide, np.zeros(hole.shape, int))
        places = pixels_of(witnesses(hole, known))
        picture.target[places] = cutout.restore(cutout.job.value[places].ravel()).reshape(places[0].shape)
        if last is not None and places[0].size:
            picture = model.blend(picture, last, missing, places, cutout.scale, settings)
            pixels[missing] = as_pixels(picture.target[missing], pixels.dtype)
        picture = picture._replace(
            target=np.where(known | hole, picture.target, float(cutout.scale.centre)).astype(float)
        )
    if sighting is None:
        return Past(matches, picture)
    return Past(matches, picture, sighting.mosaic(pixels), sighting.error)


def _for_video(cluster: Cluster, settings: Settings) -> Cluster:
    passes = video_passes([level.passes for level in reversed(cluster.levels)], settings)
    levels = (
        replace(level, passes=count) for level, count in zip(cluster.levels, reversed(passes), strict=True)
    )
    return replace(cluster, levels=tuple(levels))
