"""Following the plan's program, once for each frame."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from prism.common.constants import SCALE_STRIDE
from prism.common.settings import Settings
from prism.hdl.host import plan_words, records
from prism.hdl.host.video import SLOTS, VideoFormat
from prism.hdl.layouts import assign
from prism.hdl.video import layouts
from prism.hdl.video.cutter import JOB, Cutter
from prism.hdl.video.paste import order
from prism.hdl.video.readers import PlanReader, RowReader


class Dispatcher(wiring.Component):
    """Measures and aligns each window while the engine works on the last, then loads and starts it.

    It will change no row before ``floor``. At a bad word, or with a cluster left when the frame's bit of
    ``hopeless`` is set, it pulses that bit of ``abandons`` and goes on to the next frame.
    """

    def __init__(self, settings: Settings, video: VideoFormat) -> None:
        self.program, self.window = PlanReader(plan_words.READ_AHEAD), RowReader(video, limits=1)
        self._cutter = Cutter(settings, video)
        super().__init__({
            "opened": In(layouts.FRAME_BITS),
            "stored": In(layouts.position(video)),
            "floor": Out(layouts.position(video)),
            "hopeless": In(SLOTS),
            "abandons": Out(SLOTS),
            "engine_free": In(1),
            "cold": In(SLOTS),
            "recall": Out(layouts.RECALL),
            "recalled": In(1),
            "matches": In(layouts.RECORDS),
            "records": Out(layouts.RECORDS),
            "order": Out(order(video)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m, program, window, cutter = Module(), self.program, self.window, self._cutter
        stopping = Signal()
        m.submodules.program, m.submodules.window = program, window
        m.submodules.cutter = ResetInserter(stopping)(cutter)
        cluster, job, frame = Signal(layouts.CLUSTER, reset_less=True), cutter.job, self.floor.frame
        self._connect(m, cluster)
        fetch, entry, fetched, unreadable = self._entries(m, stopping)

        sends, unsent, more = Signal(), Signal.like(cluster.records), Signal()
        working, fails, waits = Signal(), Signal(), Signal(2)
        m.d.sync += [
            fails.eq(unreadable | cutter.fault | working & self.hopeless.bit_select(layouts.slot(frame), 1)),
            more.eq(unsent != 0),
            self.records.valid.eq(sends | cutter.o.valid | self.matches.valid),
            self.records.payload.eq(Mux(job.load, cutter.o.payload, entry)),
            self.recall.valid.eq(0),
            self.recall.warm.eq(~self.cold.bit_select(layouts.slot(frame), 1)),
            cutter.start.eq(0),
            self.order.valid.eq(0),
            self.abandons.eq(0),
            waits.eq(0),
        ]

        with m.If(self.matches.valid):
            match_bits = records.TAG_BITS + records.width(records.MATCH)
            m.d.sync += self.records.payload[:match_bits].eq(self.matches.payload)

        def unless_it_fails() -> None:
            with m.If(fails):
                m.d.sync += self.abandons.eq(1 << layouts.slot(frame))
                m.next = "stop"

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [program.first.eq(plan_words.POINTER), stopping.eq(0)]
                with m.If(self.opened != frame):
                    m.next = "open"
            with m.State("open"):
                m.d.sync += program.run.eq(1)
                m.d.comb += fetch.eq(1)
                m.next = "pointer"
            with m.State("pointer"):
                with m.If(fetched):
                    m.d.sync += [program.run.eq(0), program.first.eq(entry)]
                    m.next = "seek"
                unless_it_fails()
            with m.State("seek"), m.If(program.idle):
                m.d.sync += program.run.eq(1)
                m.next = "next"
            with m.State("next"):
                m.d.comb += fetch.eq(1)
                m.next = "cluster"
            with m.State("cluster"):
                m.d.sync += cluster.eq(entry)
                with m.If(fetched):
                    m.next = "decode"
                unless_it_fails()
            with m.State("decode"):
                m.next = "stop"
                with m.If(cluster.present):
                    m.d.sync += [working.eq(1), self.floor.row.eq(cluster.floor), unsent.eq(cluster.records)]
                    m.d.sync += job.eq(JOB.const({"clear": 1}))
                    m.next = "prepare"
            with m.State("prepare"):
                # The job's geometry passes a few registers on its way to the reader.
                m.d.sync += waits.eq(waits + ~waits.all())
                with m.If(waits.all() & window.idle):
                    m.d.sync += [cutter.start.eq(1), window.run.eq(~job.clear)]
                    m.next = "cut"
                unless_it_fails()
            with m.State("cut"):
                with m.If(cutter.done):
                    m.d.sync += [window.run.eq(0), job.eq(job.as_value() << 1)]
                    m.next = "prepare"
                    with m.If(job.load):
                        m.next = "key"
                    with m.Elif(job.align | job.fine & ~cluster.guided):
                        m.d.sync += job.eq(0)
                        m.next = "queue"
                unless_it_fails()
            with m.State("queue"):
                with m.If(self.engine_free):
                    m.d.comb += fetch.eq(1)
                    m.d.sync += unsent.eq(unsent - 1)
                    m.next = "record"
                unless_it_fails()
            with m.State("record"):
                m.d.comb += sends.eq(fetched)
                with m.If(fetched & more):
                    m.d.comb += fetch.eq(1)
                    m.d.sync += unsent.eq(unsent - 1)
                with m.Elif(fetched):
                    m.d.sync += self.recall.valid.eq(cluster.temporal)
                    m.next = "recall"
                unless_it_fails()
            with m.State("recall"), m.If(self.recalled | ~cluster.temporal):
                m.d.sync += job.eq(JOB.const({"load": 1}))
                m.next = "prepare"
            with m.State("key"):
                m.d.comb += fetch.eq(1)
                m.d.sync += working.eq(0)  # from here the deadline is the paste's to watch
                m.next = "start"
            with m.State("start"):
                with m.If(fetched):
                    m.d.comb += sends.eq(1)
                    m.d.sync += self.order.valid.eq(1)
                    m.next = "next"
                unless_it_fails()
            with m.State("stop"):
                m.d.sync += [stopping.eq(1), working.eq(0), job.eq(0), program.run.eq(0), window.run.eq(0)]
                m.d.sync += waits.eq(waits + ~waits.all())
                with m.If(waits.all() & program.idle & window.idle):
                    m.d.sync += assign(self.floor, row=0, frame=frame + 1)
                    m.next = "idle"
        return m

    def _connect(self, m: Module, cluster: Any) -> None:
        window, cutter, fine = self.window, self._cutter, self._cutter.job.fine
        wiring.connect(m, window.o, cutter.pixels)
        m.d.comb += [
            cutter.flags.valid.eq(self.program.o.valid),
            cutter.flags.payload.eq(self.program.o.payload),
        ]
        m.d.comb += [
            cutter.cluster.eq(cluster),
            window.rows.eq(cutter.rows),
            window.limits[0].eq(self.stored),
        ]
        m.d.comb += [window.left.eq(Cat(0, cluster.left))]
        m.d.comb += assign(window.top, row=cluster.top, frame=self.floor.frame)
        strided = (cluster.rows + SCALE_STRIDE - 1) >> (SCALE_STRIDE - 1).bit_length()
        m.d.sync += [
            cutter.rows.eq(Mux(fine, strided, cluster.rows)),
            window.stride.eq(Mux(fine, SCALE_STRIDE, 1)),
            window.right.eq(Cat(1, cluster.left + cluster.tiles - 1)),
        ]
        place = assign(
            self.order.place, floor=self.floor, band=cluster.band, top=cluster.top, left=cluster.left
        )
        m.d.comb += [*place, *assign(self.order, scale=cutter.scale, temporal=cluster.temporal)]
        m.d.comb += [self.recall[name].eq(cluster[name]) for name in ("witnessed", "matches", "history")]

    def _entries(self, m: Module, stopping: Value) -> tuple[Signal, Value, Value, Value]:
        """After ``fetch``, either ``fetched`` pulses with the program's next entry or ``unreadable`` does."""
        words, count = self.program.o, plan_words.ENTRY_WORDS
        fetch, fetched, unreadable, bad = (
            Signal(name=name) for name in ("fetch", "fetched", "unreadable", "bad")
        )
        entry, missing = Signal(count * plan_words.PAYLOAD_BITS, reset_less=True), Signal(count)
        m.d.comb += words.ready.eq(missing[0] | self._cutter.flags.ready)
        m.d.sync += [fetched.eq(0), unreadable.eq(0)]
        with m.If(missing[0]):
            with m.If(words.valid):
                spoilt = bad | words.payload.bad
                m.d.sync += entry.eq(Cat(entry[plan_words.PAYLOAD_BITS :], words.payload.bits))
                m.d.sync += [missing.eq(missing >> 1), bad.eq(spoilt)]
                m.d.sync += [fetched.eq(~missing[1] & ~spoilt), unreadable.eq(~missing[1] & spoilt)]
        with m.Elif(fetch):
            m.d.sync += [missing.eq(-1), bad.eq(0)]
        with m.If(stopping):
            m.d.sync += missing.eq(0)
        return fetch, entry, fetched, unreadable
