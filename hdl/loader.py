"""The way into the engine."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from prism.common.level import TILE
from prism.common.settings import Settings
from prism.hdl import layouts
from prism.hdl.host import records
from prism.hdl.host.records import Tag
from prism.hdl.layouts import assign, struct


class Loader(wiring.Component):
    """Takes one of ``hdl.host.records`` a cycle, but none from START until ``busy`` has come and gone."""

    def __init__(self, settings: Settings, remembers: bool = False) -> None:
        self.settings, self.remembers = settings, remembers
        super().__init__({
            "i": In(stream.Signature(records.RECORD_BITS)),
            "geometry": Out(layouts.GEOMETRY).array(len(settings.passes)),
            "entry": Out(layouts.ENTRY),
            "write": Out(layouts.write(settings)),
            "store": Out(layouts.store(settings)),
            "warm": Out(1),
            "start": Out(1),
            "video": Out(1),
            "key": Out(32),
            "busy": In(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        valid, record = Signal(), Signal.like(self.i.payload, reset_less=True)
        m.d.sync += [valid.eq(self.i.valid & self.i.ready), record.eq(self.i.payload)]
        tag, body = record[: records.TAG_BITS], record[records.TAG_BITS :]

        def view(layout: Any) -> Any:
            return layout(body[: layout.size])

        start = view(struct(records.START))
        m.d.comb += [
            self.start.eq(valid & (tag == Tag.START)),
            self.key.eq(start.key),
            self.video.eq(start.video),
        ]
        starting = self.i.valid & self.i.ready & (self.i.payload[: records.TAG_BITS] == Tag.START)
        m.d.sync += self.i.ready.eq(~(starting | self.start | self.busy))

        level = view(struct(records.LEVEL))
        for index, geometry in enumerate(self.geometry):
            with m.If(valid & (tag == Tag.LEVEL) & (level.level == index)):
                m.d.sync += geometry.eq(body)

        if self.remembers:
            match, recalls = view(struct(records.MATCH)), valid & (tag == Tag.MATCH)
            m.d.comb += assign(self.store, valid=recalls, row=match.row, column=match.column)
            m.d.comb += assign(self.store.offset, y=match.y, x=match.x)
            m.d.sync += self.warm.eq(recalls | self.warm & ~(valid & (tag == Tag.LEVEL)))

        entry = view(struct(records.ENTRY))
        m.d.sync += assign(self.entry, valid=valid, tag=tag, address=entry.address, data=entry.data)

        words = data.ArrayLayout(struct(records.word(self.settings)), TILE)
        pixels = view(data.StructLayout({**struct(records.PLACE).members, "words": words}))
        m.d.comb += assign(
            self.write,
            valid=valid & (tag == Tag.PIXELS),
            both_bands=1,
            row=pixels.y[2:],
            column=pixels.tile,
            mask=Cat((pixels.y[:2] == row).replicate(TILE) for row in range(TILE)),
            words=Cat([pixels.words] * TILE),
        )
        return m
