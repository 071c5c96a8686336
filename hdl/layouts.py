"""What the engine's blocks pass to each other. A port with a ``valid`` field is never held back."""

from typing import Any

from amaranth import signed, unsigned
from amaranth.lib import data

from prism.common.level import TILE
from prism.common.settings import Settings
from prism.fixed_point.formats import LOAD_BITS
from prism.hdl.host import records


def struct(layout: records.Layout) -> data.StructLayout:
    """A layout of the host's, for the hardware."""
    return data.StructLayout(
        {name: signed(-bits) if bits < 0 else unsigned(bits) for name, bits in layout.items()}
    )


def assign(port: Any, **fields: Any) -> list[Any]:
    """Statements that drive the named fields of a port."""
    return [port[name].eq(value) for name, value in fields.items()]


LEVEL = unsigned(records.LEVEL_BITS)
CELL = signed(records.CELL_BITS)
COORDINATE = signed(records.SIDE_BITS + 3)  # wide enough for a candidate that leaves the window
TILE_INDEX = unsigned(11)
GEOMETRY = struct(records.GEOMETRY)
OFFSET = struct(records.OFFSET)
SITE = struct(records.SITE)

# A write to one of the host's tables.
ENTRY = data.StructLayout({"valid": 1, "tag": records.TAG_BITS, **struct(records.ENTRY).members})

# What the sequencer holds still while a stage works.
CONTEXT = data.StructLayout(
    {"level": LEVEL, "colour": 1, "jump": 2, "unvoted": 1, "key": 32, "geometry": GEOMETRY}
    | {"recalled": 1, "output": 2}  # this level holds matches of the last frame; what an unload gives
)

# One cycle of a walk: a cell, its place in the list, and which of its beats this is.
BEAT = data.StructLayout({"valid": 1, "row": CELL, "column": CELL, "index": TILE_INDEX, "beat": 5, "last": 1})

READ = data.StructLayout({"level": LEVEL, "y": COORDINATE, "x": COORDINATE})  # a patch, by its top left pixel
LOOKUP = data.StructLayout({"level": LEVEL, "row": CELL, "column": CELL})  # a site of the field
LOADS = data.StructLayout(
    {"valid": 1, "index": TILE_INDEX, "row": range(TILE), "loads": data.ArrayLayout(signed(LOAD_BITS), TILE)}
)


def pixel(settings: Settings) -> data.StructLayout:
    return struct({**records.word(settings), "void": 1})


def write(settings: Settings) -> data.StructLayout:
    """The pixels of a tile that ``mask`` names. Their guide is written only with ``both_bands``."""
    words = data.ArrayLayout(struct(records.word(settings)), TILE * TILE)
    place = {"level": LEVEL, "row": records.SIDE_BITS - 2, "column": records.SIDE_BITS - 2}
    return data.StructLayout({"valid": 1, "both_bands": 1, **place, "mask": TILE * TILE, "words": words})


def fit(settings: Settings) -> data.StructLayout:
    return data.StructLayout({"slope": signed(settings.slope_bits), "matched": 1})


def match(settings: Settings) -> data.StructLayout:
    """All that the field holds of a site."""
    return data.StructLayout({"offset": OFFSET, "fit": fit(settings), "priors": SITE})


def store(settings: Settings) -> data.StructLayout:
    """A site's new offset, or with ``is_fit`` its new fit."""
    return data.StructLayout(
        {"valid": 1, "is_fit": 1, "row": CELL, "column": CELL, "offset": OFFSET, "fit": fit(settings)}
    )


def table_write(port: Any, entry: Any, tag: records.Tag) -> list[Any]:
    """Statements that pass the host's entries for one table to the write port of its RAM."""
    return assign(port, valid=entry.valid & (entry.tag == tag), address=entry.address, data=entry.data)
