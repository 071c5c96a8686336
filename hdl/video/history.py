"""Each cluster's history in external memory: read in order while a frame is worked on, and written over.

It is the engine's results as they come: a word for each match, then a word for every two pixels.
"""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from prism.common.constants import HALVINGS
from prism.common.level import TILE
from prism.fixed_point.formats import HISTORY_FRACTION
from prism.hdl.host import plan_words, records
from prism.hdl.host.video import MAX_SAMPLE_BITS
from prism.hdl.layouts import assign
from prism.hdl.video import layouts
from prism.hdl.video.fifo import Fifo
from prism.hdl.video.readers import HistoryReader

KEPT = data.StructLayout(
    {"target": MAX_SAMPLE_BITS + HISTORY_FRACTION, "guide": 8, "halvings": range(HALVINGS)}
)
WORDS_IN_FLIGHT = 16  # that the paste may still give after it is told that there is no room
_WORD = data.StructLayout({"word": layouts.WORD.size, "last": 1})
_LOW = (plan_words.BURST - 1).bit_length()

# As the history sees the paste. `trusted` says that the rows are worth blending with, `failed` that the bus
# lost a word of this cluster's, and `written` that the memory has all that was to be kept.
HISTORY = wiring.Signature({
    "rows": Out(stream.Signature(data.ArrayLayout(KEPT, TILE))),
    "trusted": Out(1),
    "failed": Out(1),
    "keeps": In(stream.Signature(_WORD, always_ready=True)),
    "room": Out(1),
    "written": Out(1),
})  # fmt: skip


class History(wiring.Component):
    """After ``recall`` it gives a warm cluster's ``matches``, pulses ``recalled``, and offers rows.

    A cold cluster's words are read too, and dropped, so the time taken depends on the mask alone.
    """

    def __init__(self) -> None:
        self.reader = HistoryReader()
        super().__init__({
            "recall": In(layouts.RECALL),
            "recalled": Out(1),
            "matches": Out(layouts.RECORDS),
            "paste": Out(HISTORY),
            "bursts": Out(layouts.BURSTS),
            "writes": Out(layouts.WRITES),
            "answer": In(layouts.ANSWER),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._read(m)
        self._write(m)
        words, paste = self.reader.o, self.paste
        lost = words.valid & words.ready & words.payload.bad | self.answer.valid & self.answer.failed
        with m.If(self.recall.valid):
            m.d.sync += [paste.failed.eq(0), paste.trusted.eq(self.recall.warm & self.recall.witnessed)]
        with m.Elif(lost):
            m.d.sync += [paste.failed.eq(1), paste.trusted.eq(0)]
        return m

    def _read(self, m: Module) -> None:
        m.submodules.reader = reader = self.reader
        words, rows, job = reader.o, self.paste.rows, Signal.like(self.recall, reset_less=True)
        gathered, match = Signal(2), words.payload.bits[: records.width(records.MATCH)]
        m.d.comb += [reader.first.eq(Cat(Const(0, _LOW), job.history)), rows.valid.eq(gathered[1])]
        m.d.sync += [self.recalled.eq(0), self.matches.valid.eq(0)]
        m.d.sync += self.matches.payload.eq(Cat(Const(records.Tag.MATCH, records.TAG_BITS), match))
        with m.FSM():
            with m.State("rows"):
                m.d.comb += words.ready.eq(~rows.valid)
                with m.If(self.recall.valid):
                    m.d.sync += [job.eq(self.recall), reader.run.eq(0), gathered.eq(0)]
                    m.next = "stop"
                with m.Elif(words.valid & words.ready):
                    m.d.sync += gathered.eq(Cat(1, gathered))
                    m.d.sync += rows.payload.eq(
                        Cat(rows.payload.as_value()[layouts.WORD.size :], words.payload.bits)
                    )
                with m.Elif(rows.valid & rows.ready):
                    m.d.sync += gathered.eq(0)
            with m.State("stop"):
                m.next = "seek"
            with m.State("seek"), m.If(reader.idle):
                m.d.sync += reader.run.eq(1)
                m.next = "matches"
            with m.State("matches"):
                m.d.comb += words.ready.eq(1)
                with m.If(words.valid):
                    m.d.sync += [self.matches.valid.eq(job.warm), job.matches.eq(job.matches - 1)]
                    with m.If(job.matches == 1):
                        m.d.sync += self.recalled.eq(1)
                        m.next = "rows"

    def _write(self, m: Module) -> None:
        keeps = self.paste.keeps
        m.submodules.words = words = Fifo(layouts.WORD.size, 64, slack=WORDS_IN_FLIGHT)
        m.submodules.bursts = bursts = Fifo(
            self.bursts.payload.shape(), 16
        )  # the words run out of room first
        place, unanswered, ended = Signal.like(self.reader.first, reset_less=True), Signal(5), Signal()
        ends_burst = keeps.valid & (keeps.payload.last | place[:_LOW].all())
        m.d.comb += [words.i.valid.eq(keeps.valid), words.i.payload.eq(keeps.payload.word)]
        m.d.comb += bursts.i.valid.eq(ends_burst)
        m.d.comb += assign(bursts.i.payload, index=Cat(Const(0, _LOW), place[_LOW:]), further=place[:_LOW])
        m.d.sync += [
            unanswered.eq(unanswered + ends_burst - self.answer.valid),
            self.paste.room.eq(words.room & ~unanswered[-1]),
            self.paste.written.eq(ended & (unanswered == 0)),
        ]
        with m.If(self.recall.valid):
            m.d.sync += [place.eq(Cat(Const(0, _LOW), self.recall.history)), ended.eq(0)]
        with m.Elif(keeps.valid):
            m.d.sync += [place.eq(place + 1), ended.eq(keeps.payload.last)]

        wiring.connect(m, bursts.o, wiring.flipped(self.bursts))
        m.d.comb += [self.writes.valid.eq(words.o.valid), words.o.ready.eq(self.writes.ready)]
        m.d.comb += assign(self.writes.payload, word=words.o.payload, strobes=-1)
