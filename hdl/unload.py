"""The way out of the engine."""

from typing import Any

from amaranth import Cat, Module
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import Out

from prism.common.level import TILE
from prism.common.matches import RECALLED_COLOUR
from prism.common.settings import Settings
from prism.hdl import layouts
from prism.hdl.host import records
from prism.hdl.host.records import Output
from prism.hdl.layouts import assign
from prism.hdl.stage import Stage


class Unload(Stage):
    """Streams each tile out, a row to a beat. ``full`` asks the walk to wait.

    If it ``remembers``, a cell may instead be a site, and it gives the matches that will be recalled.
    """

    beats = TILE
    DEPTH = 64  # half of it is for the beats already on their way

    def __init__(self, settings: Settings, remembers: bool = False) -> None:
        self._remembers, self._result = remembers, layouts.struct(records.result(settings, remembers))
        super().__init__(settings, o=Out(stream.Signature(self._result)), full=Out(1))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = self.begin(m)
        p.take(y=Cat(p.beat[:2], p.row))
        if self._remembers:
            self.fetch_match(p.fork(), p.row, p.column)
        row = self.fetch_patch(p, p.y, TILE * p.column)[0][:TILE]
        p.step(
            values=[pixel.value for pixel in row],
            guides=[pixel.guide for pixel in row],
            holes=Cat(pixel.hole for pixel in row),
        )

        m.submodules.queue = queue = fifo.SyncFIFOBuffered(width=self._result.size, depth=self.DEPTH)
        result, output = self._result(queue.w_data), self.context.output
        values = {f"value{lane}": value for lane, value in enumerate(p.values)}
        last = p.last & (output == Output.FILL)
        m.d.comb += assign(result, y=p.y, tile=p.column, holes=p.holes, last=last, **values)
        m.d.comb += queue.w_en.eq(p.valid)
        if self._remembers:
            m.d.comb += assign(
                result, output=output, **{f"guide{k}": each for k, each in enumerate(p.guides)}
            )
            match, recalled = (
                Cat(p.row, p.column, p.offset),
                p.valid & (p.row[0] ^ p.column[0] == RECALLED_COLOUR),
            )
            with m.If(output == Output.MATCHES):
                m.d.comb += [queue.w_data[: len(match)].eq(match), queue.w_en.eq(recalled)]
        m.d.sync += self.full.eq(queue.level >= self.DEPTH // 2)
        wiring.connect(m, queue.r_stream, wiring.flipped(self.o))
        self.finish(p)
        return m
