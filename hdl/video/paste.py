"""Pasting the engine's fill into the ring."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from prism.common.level import TILE
from prism.common.settings import Settings
from prism.fixed_point.formats import formats
from prism.hdl.arithmetic import select
from prism.hdl.host import records
from prism.hdl.host.records import Output
from prism.hdl.host.video import BANDS, SLOTS, VideoFormat
from prism.hdl.layouts import assign, struct
from prism.hdl.pipeline import Pipeline
from prism.hdl.video import layouts
from prism.hdl.video.blend import Witnesses, blend
from prism.hdl.video.fifo import Fifo
from prism.hdl.video.history import HISTORY, WORDS_IN_FLIGHT
from prism.hdl.video.normalise import restore


def order(video: VideoFormat) -> data.StructLayout:
    """What is needed to paste the cluster that the engine has just been given."""
    window = {name: layouts.CLUSTER[name].shape for name in ("band", "top", "left")}
    place = data.StructLayout({"floor": layouts.position(video), **window})
    scale = layouts.scale(video.sample_bits)
    return data.StructLayout({"valid": 1, "temporal": 1, "place": place, "scale": scale})


class Paste(wiring.Component):
    """Restores and blends a pixel a cycle, and writes the hole's bytes alone.

    It is ``busy`` until the memory has them, and has the history of a temporal cluster too.
    If the frame is ``hopeless`` before the first result, it stops the engine instead: a cluster is pasted
    whole or not at all. Then, or if a write fails, it pulses the frame's bit of ``abandons``.
    """

    STOP_CYCLES = 64  # of reset, for the engine's longest pipeline to drain

    def __init__(self, settings: Settings, video: VideoFormat) -> None:
        self._settings, self._video = settings, video
        super().__init__({
            "order": In(order(video)),
            "i": In(stream.Signature(struct(records.result(settings, remembers=True)))),
            "busy": Out(1),
            "floor": Out(layouts.position(video)),
            "hopeless": In(SLOTS),
            "abandons": Out(SLOTS),
            "stop": Out(1),
            "bursts": Out(layouts.BURSTS),
            "writes": Out(layouts.WRITES),
            "answer": In(layouts.ANSWER),
            "history": In(HISTORY),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m, video = Module(), self._video
        job = Signal.like(self.order, reset_less=True)
        with m.If(~self.busy):
            m.d.sync += job.eq(self.order)
        place, slot = job.place, layouts.slot(job.place.floor.frame)
        m.d.comb += self.floor.eq(place.floor)

        half = data.StructLayout({"sample": video.sample_bits, "hole": 1})
        m.submodules.words = words = Fifo(data.ArrayLayout(half, 2), 32, slack=WORDS_IN_FLIGHT)
        m.submodules.bursts = bursts = Fifo(self.bursts.payload.shape(), 16, slack=5)
        history, unanswered, taking = self.history, Signal(7), Signal()
        m.submodules.witnesses = witnesses = Witnesses(video.sample_bits, self._settings)
        m.d.comb += [witnesses.clear.eq(~self.busy), witnesses.spread.eq(job.scale.spread)]
        # The fill waits for the witnesses' verdict, and every row for its past.
        heard = self.i.valid & (witnesses.done | (self.i.payload.output != Output.FILL))
        remembered = ~job.temporal | heard & history.room & history.rows.valid
        p, ends = self._pixels(m, taking & words.room & bursts.room & ~unanswered[-1] & remembered, job)

        is_match, match = p.is_match, p.match
        counted = p.valid & p.pastes & (p.lane == 0)
        m.d.sync += unanswered.eq(unanswered + counted - self.answer.valid)
        index = layouts.word_index(video, place.floor.frame, p.row, Cat(0, p.tile))
        # The port starts a burst's address at once, and its words follow within two dozen cycles.
        m.d.comb += [bursts.i.valid.eq(counted), *assign(bursts.i.payload, index=index, further=1)]
        restore(p, job.scale, formats(self._settings))
        blend(p, witnesses, job.scale, trusted=job.temporal & history.trusted)
        p.take(half=Cat(p.sample, p.hole))
        second, kept = p.half, p.kept
        pair = p.valid & p.lane[0]
        m.d.comb += words.i.valid.eq(pair & p.pastes)
        keeps, last = pair & job.temporal, p.last & p.lane[1]
        p.wait(1)
        m.d.comb += words.i.payload.eq(Cat(p.half, second))
        word = Mux(is_match, match, Cat(p.kept, kept))
        m.d.sync += [history.keeps.valid.eq(keeps | is_match), history.keeps.payload.word.eq(word)]
        m.d.sync += history.keeps.payload.last.eq(keeps & last)

        wiring.connect(m, bursts.o, wiring.flipped(self.bursts))
        m.d.comb += [self.writes.valid.eq(words.o.valid), words.o.ready.eq(self.writes.ready)]
        m.d.comb += self.writes.payload.strobes.eq(
            Cat(
                (each.hole & (place.band == band)).replicate(2)
                for each in words.o.payload
                for band in range(BANDS)
            )
        )
        for pixel, each in zip(self.writes.payload.word, words.o.payload, strict=True):
            m.d.comb += [sample.eq(each.sample) for sample in pixel]

        hopeless, waited = Signal(), Signal(range(self.STOP_CYCLES))
        m.d.sync += [hopeless.eq(self.busy & self.hopeless.bit_select(slot, 1)), waited.eq(0)]
        failed = self.answer.valid & self.answer.failed | self.busy & job.temporal & history.failed
        m.d.sync += self.abandons.eq(Mux(self.stop | failed, 1 << slot, 0))
        with m.FSM():
            with m.State("idle"), m.If(self.order.valid):
                m.d.sync += self.busy.eq(1)
                m.next = "run"
            with m.State("run"):
                with m.If(self.i.valid):
                    m.d.sync += taking.eq(1)
                    m.next = "paste"
                with m.Elif(hopeless):
                    m.d.sync += self.stop.eq(1)
                    m.next = "stop"
            with m.State("paste"), m.If(ends):
                m.d.sync += taking.eq(0)
                m.next = "count"
            with m.State("count"):
                m.next = "drain"
            with m.State("drain"), m.If((unanswered == 0) & (history.written | ~job.temporal)):
                m.d.sync += self.busy.eq(0)
                m.next = "idle"
            with m.State("stop"):
                m.d.sync += waited.eq(waited + 1)
                with m.If(waited.all()):
                    m.d.sync += [self.stop.eq(0), self.busy.eq(0)]
                    m.next = "idle"
        return m

    def _pixels(self, m: Module, may_take: Value, job: Any) -> tuple[Pipeline, Value]:
        """A result's pixels in turn, so it takes one every fourth cycle; and when it has the last."""
        lane, taken, holding, rows = Signal(range(TILE)), Signal(), Signal(), self.history.rows
        result, past = (Signal.like(each.payload, reset_less=True) for each in (self.i, rows))
        takes = self.i.valid & self.i.ready
        m.d.sync += [lane.eq(lane + 1), self.i.ready.eq((lane == TILE - 2) & may_take), taken.eq(takes)]
        m.d.comb += rows.ready.eq(takes & job.temporal & (self.i.payload.output != Output.MATCHES))
        with m.If(lane == TILE - 1):
            m.d.sync += [result.eq(self.i.payload), past.eq(rows.payload), holding.eq(takes)]

        p = Pipeline(m)
        p.step(
            valid=holding & (result.output != Output.MATCHES),
            pastes=(result.output == Output.FILL) & result.holes.any(),
            witness=result.output == Output.WITNESSES,
            is_match=taken & (result.output == Output.MATCHES),
            last=result.last,
            lane=lane,
            value=select([result[f"value{k}"] for k in range(TILE)], lane),
            guide=select([result[f"guide{k}"] for k in range(TILE)], lane),
            past=select(list(past), lane),
            hole=result.holes.bit_select(lane, 1),
            row=job.place.top + result.y,
            tile=job.place.left + result.tile,
        )
        p.take(match=result.as_value()[: records.width(records.MATCH)])
        return p, taken & result.last
