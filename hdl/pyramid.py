"""Building the pyramid, and handing each level's estimate and matches down to the next."""

from itertools import product
from typing import Any

from amaranth import Cat, Module, Mux

from prism.common.level import TILE
from prism.common.matches import RECALLED_COLOUR
from prism.hdl.arithmetic import round_off, saturate
from prism.hdl.layouts import assign
from prism.hdl.stage import Stage
from prism.hdl.window import Window

QUAD = list(product(range(2), repeat=2))
PIXELS = list(product(range(TILE), repeat=2))


class Halve(Stage):
    """Equals ``fixed_point.pyramid.halve``. A cell is 2×2 pixels of the new level.

    Cells must start on even cycles only: the writes then fall between the reads that they would spoil.
    """

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = self.begin(m)
        read_stage = p.stage + 1
        patch = self.fetch_patch(p, TILE * p.row, TILE * p.column, self.context.level - 1)
        children = [[patch[2 * a + y][2 * b + x] for y, x in QUAD] for a, b in QUAD]
        bits = self.formats.coarse_bits
        p.step(
            children=children, values=[[saturate(child.value, bits) for child in four] for four in children]
        )
        p.step(
            values=[[one + two, three + four] for one, two, three, four in p.values],
            guides=[
                [one.guide + two.guide, three.guide + four.guide] for one, two, three, four in p.children
            ],
            **{
                flag: [Cat(child[flag] for child in four).any() for four in p.children]
                for flag in ("hole", "blind", "void")
            },
        )
        p.step(
            values=[one + other for one, other in p.values], guides=[one + other for one, other in p.guides]
        )
        p.step(
            values=[Mux(p.hole[k] | p.void[k], 0, round_off(p.values[k], 2)) for k in range(len(QUAD))],
            guides=[
                Mux(p.blind[k], p.void[k] & ~p.hole[k], round_off(p.guides[k], 2)) for k in range(len(QUAD))
            ],
        )
        p.wait((p.stage - read_stage - Window.CLASH + 1) % 2)

        mask = Cat((p.row[0] == a // 2) & (p.column[0] == b // 2) for a, b in PIXELS)
        m.d.comb += assign(
            self.write,
            valid=p.valid,
            both_bands=1,
            level=self.context.level,
            row=p.row[1:],
            column=p.column[1:],
            mask=mask,
        )
        for word, (a, b) in zip(self.write.words, PIXELS, strict=True):
            k = QUAD.index((a % 2, b % 2))
            m.d.comb += assign(word, value=p.values[k], hole=p.hole[k], guide=p.guides[k], blind=p.blind[k])
        self.finish(p)
        return m


class InheritMatches(Stage):
    """The offsets of ``golden.pyramid.inherit``, and zeros on the coarsest level. A cell is a site.

    It leaves alone the sites that ``common.matches.recall`` fills.
    """

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = self.begin(m)
        self.fetch_match(p, p.row >> 1, p.column >> 1, self.context.level + 1)
        coarsest = self.context.level == len(self.settings.passes) - 1
        p.step(y=Mux(coarsest, 0, p.offset.y << 1), x=Mux(coarsest, 0, p.offset.x << 1))
        recalled = self.context.recalled & (p.row[0] ^ p.column[0] == RECALLED_COLOUR)
        m.d.comb += assign(self.store, valid=p.valid & ~recalled, row=p.row, column=p.column)
        m.d.comb += assign(self.store.offset, y=p.y, x=p.x)
        self.finish(p)
        return m


class InheritValues(Stage):
    """The values of ``golden.pyramid.inherit``. A tile's two beats read its hole and its parents."""

    beats = 2

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = self.begin(m)
        p.take(parents=p.beat[0])
        y, x = (Mux(p.parents, 2 * cell, TILE * cell) for cell in (p.row, p.column))
        level = p.fork()
        level.step(level=self.context.level + p.parents)
        patch = self.fetch_patch(p, y, x, level.level)
        (holes,) = p.hold(~p.parents, holes=Cat(patch[a][b].hole for a, b in PIXELS))
        p.step(mask=holes, values=[[patch[a][b].value for b in range(2)] for a in range(2)])
        m.d.comb += assign(
            self.write,
            valid=p.valid & p.parents,
            level=self.context.level,
            row=p.row,
            column=p.column,
            mask=p.mask,
        )
        for word, (a, b) in zip(self.write.words, PIXELS, strict=True):
            m.d.comb += assign(word, value=p.values[a // 2][b // 2], hole=1)
        self.finish(p)
        return m
