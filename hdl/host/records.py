"""The words that enter and leave the cluster engine, and the sizes of its memories.

A layout lists its fields from the lowest bit up. A negative width marks a signed field.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from prism.common import constants as method
from prism.common.level import TILE, VOTERS
from prism.common.plan import WINDOW_SIDE
from prism.common.settings import Settings
from prism.fixed_point.formats import NEARNESS_BITS, NORMAL_BITS, PENALTY_BITS

Layout = Mapping[str, int]

RECORD_BITS = 128
TAG_BITS = 4  # the lowest bits of a record
LEVEL_BITS = 3
SIDE_BITS = (WINDOW_SIDE - 1).bit_length()
CELL_BITS = SIDE_BITS + 1  # a site or a tile; signed, as sites start at −1
OFFSET_BITS = SIDE_BITS + 1
BLOCK_BITS = 10
FIELD_BITS = 14
LABEL_BITS = (method.LABELS - 1).bit_length()
RUNS = 2048


class Tag(IntEnum):
    START = 1  # fills the hole and streams it out. The window and the tables stay, for another run
    LEVEL = 2
    PIXELS = 3
    # The rest write one ENTRY of a table.
    RUN = 4
    LIST = 5  # at level × 4 + walk: the address of that walk's first run
    SITE = 6  # at the site's address in the field
    SOURCE = 7  # at block × 16 + its place among the block's even rows and columns
    SAMPLE = 8  # at (level × LABELS + label) × LABEL_SAMPLES + index
    LATTICE = 9  # at level × LATTICE_VECTORS + index
    NORMAL = 10  # at level × LINES + index
    # Only an engine that remembers takes this. After the LEVEL records, it makes the next run a warm start.
    MATCH = 11


class Walk(IntEnum):
    """The lists of cells that the engine walks on each level."""

    QUADS = 0  # every 2×2 pixels
    BOX = 1  # every site in the field
    SITES = 2
    TILES = 3
    WITNESSES = QUADS  # on the finest level, which nothing is halved into


class Output(IntEnum):
    """What a result holds. A run for video gives the last of these first; any other gives the fill alone."""

    FILL = 0
    WITNESSES = 1
    MATCHES = 2


START = {"key": 32, "video": 1}
GEOMETRY = {
    "height": SIDE_BITS + 1,
    "width": SIDE_BITS + 1,
    "base": BLOCK_BITS,  # of the level in the window memory
    "pitch": 6,  # blocks to a row
    "top": -CELL_BITS,  # the box of sites, both ends included
    "left": -CELL_BITS,
    "bottom": -CELL_BITS,
    "right": -CELL_BITS,
    "origin": FIELD_BITS,  # site (i, j) is at origin + i × columns + j in the field, modulo 2¹⁴
    "columns": 7,
}
LEVEL = GEOMETRY | {"level": LEVEL_BITS}
ENTRY = {"address": 14, "data": 32}
RUN = {"row": -CELL_BITS, "column": -CELL_BITS, "further": 7, "final": 1}  # cells on end in one row
SITE = {
    "first": LABEL_BITS,
    "first_penalty": PENALTY_BITS,
    "second": LABEL_BITS,
    "second_penalty": PENALTY_BITS,
    "depth": NEARNESS_BITS,
    "line": (method.LINES - 1).bit_length(),
}
SOURCE = {"label": LABEL_BITS, "doubt": PENALTY_BITS}
SAMPLE = {"y": SIDE_BITS, "x": SIDE_BITS}
OFFSET = {"y": -OFFSET_BITS, "x": -OFFSET_BITS}
MATCH = {"row": -CELL_BITS, "column": -CELL_BITS} | OFFSET
NORMAL = {"y": -NORMAL_BITS, "x": -NORMAL_BITS}
PLACE = {"y": SIDE_BITS, "tile": SIDE_BITS - 2}  # a row of four pixels; a PIXELS record has their words next


def word(settings: Settings) -> Layout:
    """A pixel in the window memory. A blind pixel has no guide, so there a guide of 1 means void."""
    return {"value": -settings.value_bits, "hole": 1, "guide": -settings.guide_bits, "blind": 1}


def result(settings: Settings, remembers: bool = False) -> Layout:
    """A row of a tile, as it leaves the engine. Only the pixels with a bit in ``holes`` are its fill.

    An engine that remembers adds the guide, and may give a MATCH in the lowest bits instead.
    """
    values = {f"value{lane}": -settings.value_bits for lane in range(TILE)}
    guides = {f"guide{lane}": -settings.guide_bits for lane in range(TILE)} | {"output": 2}
    return PLACE | values | {"holes": TILE, "last": 1} | (guides if remembers else {})


def tile_capacity(settings: Settings, level: int = 0) -> int:
    """The most tiles along one side of a cluster, wherever it lies."""
    pixels = -(-(settings.cluster_side - 1) >> level) + 1
    return -(-(pixels + TILE) // TILE)  # one more pixel for the edge that leads in, and up to three of slack


def field_capacity(settings: Settings) -> int:
    sides = (2 * tile_capacity(settings, level) + len(VOTERS) - 2 for level in range(len(settings.passes)))
    return sum(side * side for side in sides)


def width(layout: Layout) -> int:
    return sum(map(abs, layout.values()))


def pack(layout: Layout, *values: Any) -> Any:
    """The fields, in order, as one word. Arrays give arrays, of Python integers if the word is wide."""
    packed: Any = 0
    for bits, value in reversed(list(zip(layout.values(), values, strict=True))):
        value = np.asarray(value).astype(np.int64).astype(object if width(layout) > 62 else np.int64)
        packed = packed << abs(bits) | value & (1 << abs(bits)) - 1
    return packed


def unpack(layout: Layout, words: Any) -> dict[str, np.ndarray]:
    words, fields = np.asarray(words, object), {}
    for name, bits in layout.items():
        value = np.asarray(words & (1 << abs(bits)) - 1).astype(np.int64)
        fields[name] = value - (value >> -bits - 1 << -bits) if bits < 0 else value
        words = words >> abs(bits)
    return fields
