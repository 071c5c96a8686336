"""A short animation of a cluster in video: damaged, corrected frame by frame, and as a sequence."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw, ImageFont

from prism.evaluate.cases import Case
from prism.evaluate.clips import Shot, film
from prism.evaluate.page import grey_range
from prism.evaluate.picture import SIGNATURE
from prism.evaluate.scores import around

LABELS = ("Damaged", "Frame by frame", "Temporal")
STILL, PAN = Shot(8), Shot(26, step=-6)
MARGIN, ZOOM, GAP, HEADING = 44, 2, 6, 30
MILLISECONDS = 120
LETTERS = 1  # in the palette, after the background and before the shades. Dead pixels have this colour
SHADES = 254


def still_then_pan(case: Case, seed: int) -> Iterator[Case]:
    """The cluster's surroundings only, which is all that a corrector reads."""
    random, near = np.random.default_rng(seed), around(case.mask, MARGIN)
    first = next(film(case, Shot(PAN.frames, PAN.step, noise=0), random))
    for frame in chain(film(first, STILL, random), film(case, PAN, random)):
        yield frame._replace(truth=frame.truth[near], reference=frame.reference[near], mask=frame.mask[near])


def write_animation(path: Path, frames: Iterable[tuple[Case, Sequence[np.ndarray]]]) -> None:
    """A GIF, from each frame and its two repairs."""
    pictures, limits = [], None
    palette = np.vstack(
        [(16, 18, 22), (170, 179, 191), colormaps["inferno"](np.linspace(0, 1, SHADES))[:, :3] * 255]
    )
    for case, repairs in frames:
        limits = limits or grey_range(case.truth)
        panels = [
            np.interp(each, limits, (2, SHADES + 1)).astype(np.uint8) for each in (case.truth, *repairs)
        ]
        panels[0][case.mask] = LETTERS
        padded = [
            np.pad(each.repeat(ZOOM, 0).repeat(ZOOM, 1), ((HEADING, GAP), (GAP, GAP))) for each in panels
        ]
        picture = Image.fromarray(np.hstack(padded))
        picture.putpalette(palette.astype(np.uint8).tobytes())
        draw = ImageDraw.Draw(picture)
        for column, label in enumerate(LABELS):
            middle = (column + 0.5) * padded[0].shape[1], HEADING / 2
            draw.text(middle, label, LETTERS, ImageFont.load_default(18), anchor="mm")
        pictures.append(picture)
    pictures[0].save(
        path,
        "GIF",
        save_all=True,
        append_images=pictures[1:],
        duration=MILLISECONDS,
        loop=0,
        comment=SIGNATURE,
    )
