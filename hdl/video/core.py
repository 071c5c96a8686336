"""The video core's blocks, wired together behind conventional port names."""

from typing import Any

from amaranth import Cat, ClockDomain, Const, DomainRenamer, Module, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from prism.common.settings import Settings
from prism.hdl.engine import ClusterEngine
from prism.hdl.host import plan_words, records, registers
from prism.hdl.host.video import MIN_SIDE, OUTPUT_USER, PAGE_BITS, VideoFormat, check_settings, fingerprint
from prism.hdl.layouts import assign
from prism.hdl.video import axi, layouts
from prism.hdl.video.dispatcher import Dispatcher
from prism.hdl.video.framer import MARKER_FAULTS, Framer
from prism.hdl.video.history import History
from prism.hdl.video.ledger import Ledger
from prism.hdl.video.paste import Paste
from prism.hdl.video.playback import Playback
from prism.hdl.video.readers import HistoryReader, PlanReader
from prism.hdl.video.registers import LITE_BUS, Registers
from prism.hdl.video.small_defects import SmallDefects
from prism.hdl.video.store import Store

TOP = "prism_video"


def _video_bus(video: VideoFormat, user_bits: int) -> wiring.Signature:
    widths = {"tdata": video.data_bits, "tuser": user_bits, "tlast": 1, "tvalid": 1}
    return wiring.Signature({name: Out(bits) for name, bits in widths.items()} | {"tready": In(1)})


def _named(prefix: str, bus: Any) -> dict[str, Any]:
    return {f"{prefix}_{name}": member for name, member in bus.members.items()}


class VideoCore(wiring.Component):
    """Equals ``Corrector.pair`` with the ``fixed`` engine on every frame that it does not flag."""

    def __init__(self, settings: Settings, video: VideoFormat) -> None:
        check_settings(settings)
        self.settings, self.video = settings, video
        super().__init__(self.members(video))

    @staticmethod
    def members(video: VideoFormat) -> dict[str, Any]:
        return {
            "aclk": In(1),
            "aresetn": In(1),
            **_named("s_axis", _video_bus(video, 1).flip()),
            **_named("m_axis", _video_bus(video, records.width(OUTPUT_USER))),
            **_named("m_axi", axi.WRITE_BUS),
            **_named("m_axi", axi.READ_BUS),
            **_named("s_axil", LITE_BUS.flip()),
            "irq": Out(1),
        }

    def elaborate(self, platform: Any) -> Module:
        m, settings, video = Module(), self.settings, self.video
        m.submodules.registers = file = Registers()
        m.submodules.ledger = ledger = Ledger(video)
        m.submodules.map = good = PlanReader(2 * plan_words.BURST)
        m.submodules.framer = framer = Framer(video)
        m.submodules.small_defects = small_defects = SmallDefects(video)
        m.submodules.store = store = Store(video)
        m.submodules.dispatcher = dispatcher = Dispatcher(settings, video)
        m.submodules.paste = paste = Paste(settings, video)
        m.submodules.history = history = History()
        m.submodules.playback = playback = Playback(video)
        engine = ClusterEngine(settings, remembers=True)
        m.submodules.engine = DomainRenamer("engine")(engine)
        self._clock(m, stop_engine=paste.stop)
        values, errors, size = file.values, file.inputs.errors, Signal(layouts.SIZE)
        m.d.comb += assign(size, width=values.size.width, height=values.size.height)

        # In: frame, filter and store.
        wiring.connect(m, good.o, framer.map)
        m.d.comb += [
            framer.i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(framer.i.ready),
            *assign(framer.i.payload, pixel=self.s_axis_tdata, sof=self.s_axis_tuser, eol=self.s_axis_tlast),
            framer.size.eq(size),
            framer.close.eq(values.command.close),
            framer.free.eq(ledger.free & good.idle),
            framer.room.eq(store.room),
            good.first.eq(plan_words.MAP),
            good.run.eq(framer.active),
            small_defects.i.eq(framer.o),
            store.i.eq(small_defects.o),
        ]

        # The clusters.
        wiring.connect(m, engine.o, paste.i)
        m.d.comb += [
            engine.i.valid.eq(dispatcher.records.valid),
            engine.i.payload.eq(dispatcher.records.payload),
        ]
        m.d.comb += paste.order.eq(dispatcher.order)
        m.d.sync += dispatcher.engine_free.eq(engine.i.ready & ~paste.busy)

        # Their history, which lasts for as long as the core stays enabled.
        wiring.connect(m, history.paste, paste.history)
        wiring.connect(m, history.matches, dispatcher.matches)
        m.d.comb += [history.recall.eq(dispatcher.recall), dispatcher.recalled.eq(history.recalled)]
        m.d.comb += dispatcher.cold.eq(ledger.cold)
        was_enabled = Signal()
        m.d.sync += was_enabled.eq(values.control.enable)
        with m.If(values.control.enable & ~was_enabled):
            m.d.sync += ledger.forgets.eq(~values.control.resume)
        with m.Elif(values.command.forget | framer.opens):
            m.d.sync += ledger.forgets.eq(values.command.forget)

        # Out.
        beat = playback.o.payload
        m.d.comb += [
            playback.size.eq(size),
            playback.o.ready.eq(self.m_axis_tready),
            self.m_axis_tvalid.eq(playback.o.valid),
            self.m_axis_tdata.eq(beat.pixel),
            self.m_axis_tuser.eq(beat.user),
            self.m_axis_tlast.eq(beat.eol),
        ]
        m.d.sync += playback.floor.eq(dispatcher.floor)
        with m.If(paste.busy):
            m.d.sync += playback.floor.eq(paste.floor)

        # What they tell each other of the frames.
        m.d.comb += [
            ledger.now.eq(values.cycles.count),
            ledger.deadline.eq(values.deadline.cycles),
            ledger.opens.eq(framer.opens),
            ledger.spoils_newest.eq(framer.spoils),
            ledger.spoils.eq(store.spoils),
            ledger.ends.eq(store.ends),
            ledger.abandons.eq(dispatcher.abandons | paste.abandons),
            ledger.sent.eq(playback.sent),
            playback.spoilt.eq(ledger.spoilt),
            playback.flagged.eq(ledger.flagged),
            *(port.eq(row) for port, row in zip(playback.last_rows, ledger.last_rows, strict=True)),
            *(block.stored.eq(store.stored) for block in (ledger, dispatcher, playback)),
            *(block.opened.eq(ledger.opened) for block in (dispatcher, playback)),
            *(block.hopeless.eq(ledger.hopeless) for block in (dispatcher, paste)),
        ]

        # The input cannot wait and the engine should not, so the output comes last.
        readers = [good, dispatcher.program, playback.map, dispatcher.window, history.reader, playback.frame]
        failed = self._memory(m, values, readers, [store, paste, history])
        corrupt = Cat(reader.corrupt for reader in readers if isinstance(reader, PlanReader)).any()
        m.d.sync += assign(errors, bus=failed, plan=corrupt, deadline=ledger.missed)
        m.d.sync += [errors[name].eq(framer.faults[name]) for name in MARKER_FAULTS.members]
        self._control(m, file, framer, playback, engine_busy=paste.busy)
        return m

    def _clock(self, m: Module, stop_engine: Any) -> None:
        """One clock. Both resets come from registers, and the engine's also serves to abandon a cluster."""
        m.domains.bare = bare = ClockDomain(reset_less=True, local=True)
        m.domains.sync = sync = ClockDomain(local=True)
        m.domains.engine = engine = ClockDomain(local=True)
        m.d.comb += [domain.clk.eq(self.aclk) for domain in (bare, sync, engine)]
        resetting = Signal(init=1)
        m.d.bare += [resetting.eq(~self.aresetn), engine.rst.eq(resetting | stop_engine)]
        m.d.comb += sync.rst.eq(resetting)

    def _memory(self, m: Module, values: Any, readers: list[Any], writers: list[Any]) -> Any:
        m.submodules.read_port = reading = axi.ReadPort(len(readers))
        m.submodules.write_port = writing = axi.WritePort(len(writers))
        self._expose(m, "m_axi", reading.bus)
        self._expose(m, "m_axi", writing.bus)
        salt = axi.checksum(m, Cat(values.size, values.plan_key.key))
        m.d.comb += reading.salt.eq(salt ^ Const(fingerprint(self.settings)))
        history_page = Signal(axi.PAGE, reset_less=True)
        m.d.sync += history_page.eq(values.buffer_address.page + (self.video.ring_bytes >> PAGE_BITS))
        for client, page in zip([*readers, *writers], [*reading.pages, *writing.pages], strict=True):
            base = values.plan_address if isinstance(client, PlanReader) else values.buffer_address
            m.d.comb += page.eq(history_page if isinstance(client, History | HistoryReader) else base.page)
        for reader, bursts, read in zip(readers, reading.bursts, reading.reads, strict=True):
            wiring.connect(m, reader.bursts, bursts)
            m.d.comb += reader.read.eq(read)
        for writer, bursts, writes, answer in zip(
            writers, writing.bursts, writing.writes, writing.answers, strict=True
        ):
            wiring.connect(m, writer.bursts, bursts)
            wiring.connect(m, writer.writes, writes)
            m.d.comb += writer.answer.eq(answer)
        return reading.failed | writing.failed

    def _control(
        self, m: Module, file: Registers, framer: Framer, playback: Playback, engine_busy: Any
    ) -> None:
        values, inputs, video = file.values, file.inputs, self.video
        self._expose(m, "s_axil", file.bus)
        m.d.comb += [
            *assign(inputs.id, magic=registers.MAGIC, version=registers.VERSION),
            *assign(inputs.build, settings=fingerprint(self.settings), sample_bits=video.sample_bits),
            *assign(inputs.limits, width=video.width, height=video.height),
            inputs.cycles.count.eq(1),
            inputs.frames_in.count.eq(framer.admitted),
        ]

        enabled, fits = values.control.enable, Signal(2)
        sides = ((values.size.width, video.width), (values.size.height, video.height))
        m.d.sync += fits.eq(Cat((side >= MIN_SIDE) & (side <= most) for side, most in sides))
        m.d.comb += framer.enable.eq(enabled & fits.all())

        beat, status = playback.o.payload, inputs.status
        leaves = playback.o.valid & playback.o.ready & beat.last
        m.d.sync += [
            inputs.frames_out.count[0].eq(leaves),
            inputs.frames_flagged.count[0].eq(leaves & beat.user.flagged),
            inputs.engine_cycles.count[0].eq(engine_busy),
            inputs.done.frame.eq(leaves),
            *assign(status, busy=values.frames_in.count != values.frames_out.count, engine=engine_busy),
        ]
        with m.If(leaves):
            m.d.sync += status.flagged.eq(beat.user.flagged)
        # A frame that starts as the core is disabled takes a few cycles to show as busy.
        lately = Signal(4)
        m.d.sync += [lately.eq(Cat(enabled, lately)), file.locked.eq(enabled | lately.any() | status.busy)]

        interrupted = Signal(reset_less=True)
        m.d.sync += interrupted.eq(ResetSignal() & (interrupted | status.busy))
        m.d.sync += assign(
            inputs.errors,
            locked=file.refused,
            reset=interrupted,
            stall=enabled & self.s_axis_tvalid & ~self.s_axis_tready,
            size=enabled & framer.started & ~fits.all(),
        )
        errors = (values.errors.as_value() & values.error_irq.mask).any()
        m.d.sync += self.irq.eq(errors | values.done.frame & values.control.frame_irq)

    def _expose(self, m: Module, prefix: str, bus: Any) -> None:
        for name, member in bus.signature.members.items():
            inner, outer = getattr(bus, name), getattr(self, f"{prefix}_{name}")
            m.d.comb += outer.eq(inner) if member.flow == Out else inner.eq(outer)
