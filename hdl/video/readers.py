"""Reading ahead, in the plan, the history and the ring of frames."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from prism.hdl.arithmetic import select
from prism.hdl.host import plan_words
from prism.hdl.host.video import BURST, HISTORY_BITS, VideoFormat
from prism.hdl.layouts import assign
from prism.hdl.video import layouts
from prism.hdl.video.fifo import Fifo


class Reader(wiring.Component):
    """While ``run`` is high, keeps a queue of words filled. While it is low, throws away what comes.

    ``run`` may rise again once the reader is ``idle``, and the other inputs must then hold still.
    """

    SETTLE = 4  # cycles after a burst is taken, for whatever decides the next to pass its registers

    def __init__(self, words: Any, **members: Any) -> None:
        super().__init__({
            "run": In(1),
            "idle": Out(1),
            "bursts": Out(layouts.BURSTS),
            "read": In(layouts.READ),
            "o": Out(words),
            **members,
        })  # fmt: skip

    def queue(self, m: Module, ahead: int, burst: int, wanted: Any, **word: Any) -> tuple[Value, Value]:
        """Asks for bursts while they are ``wanted``. Returns when to rewind, and when to go on."""
        # Two words of a queue wait in its registers, so its pointers never meet.
        m.submodules.queue = queue = Fifo(self.o.payload.shape(), ahead)
        m.d.comb += [queue.i.valid.eq(self.read.valid), *assign(queue.i.payload, **word)]
        m.d.comb += [self.o.valid.eq(queue.o.valid), self.o.payload.eq(queue.o.payload)]
        m.d.comb += queue.o.ready.eq(self.o.ready | ~self.run)

        pending, used, room = Signal(range(ahead + 1)), Signal(), Signal()
        settling = Signal(self.SETTLE)
        taken, rewind = self.bursts.ready, ~self.run & ~self.bursts.valid
        m.d.sync += [
            used.eq(queue.o.valid & queue.o.ready),
            pending.eq(pending + Mux(taken, self.bursts.payload.further + ~used, -used)),
            room.eq(pending <= ahead - burst),
            settling.eq(Mux(taken | rewind, -1, settling >> 1)),
            self.idle.eq(rewind & (pending == 0)),
        ]
        with m.If(taken):
            m.d.sync += self.bursts.valid.eq(0)
        with m.Elif(self.run & room & wanted & ~settling[0]):
            m.d.sync += self.bursts.valid.eq(1)
        return rewind, taken


class LinearReader(Reader):
    """The words from ``first`` on, which is a multiple of the plan's burst."""

    def stream(self, m: Module, ahead: int, bad: Value) -> Value:
        """Returns when to rewind."""
        burst = plan_words.BURST
        rewind, taken = self.queue(m, ahead, burst, 1, bits=self.read.word.as_value(), bad=bad)
        low = (burst - 1).bit_length()
        block = Signal(len(self.first) - low, reset_less=True)
        m.d.comb += assign(self.bursts.payload, index=Cat(Const(0, low), block), further=burst - 1)
        m.d.sync += block.eq(Mux(rewind, self.first[low:], block + taken))
        return rewind


class HistoryReader(LinearReader):
    def __init__(self) -> None:
        words = stream.Signature(data.StructLayout({"bits": layouts.WORD.size, "bad": 1}))
        super().__init__(words, first=In(HISTORY_BITS))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self.stream(m, plan_words.READ_AHEAD, self.read.failed)
        return m


class PlanReader(LinearReader):
    """``corrupt`` says that the word on offer failed its check."""

    def __init__(self, ahead: int) -> None:
        self._ahead = ahead
        super().__init__(layouts.PLAN_WORDS, first=In(plan_words.INDEX_BITS), corrupt=Out(1))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        expected = Signal(plan_words.CHECK_BITS, reset_less=True)
        rewind = self.stream(m, self._ahead, self.read.failed | (self.read.index != expected))
        m.d.sync += expected.eq(Mux(rewind, self.first, expected + self.read.valid))

        # A word that the bus lost is the bus's fault, not the plan's.
        lost = Signal()
        m.d.sync += lost.eq(self.run & (lost | self.read.valid & self.read.failed))
        m.d.sync += self.corrupt.eq(self.run & self.o.valid & self.o.payload.bad & ~lost)
        return m


class RowReader(Reader):
    """The words ``left`` to ``right`` of ``rows`` rows, ``stride`` apart from ``top``.

    It waits on each row until that is before all of ``limits``.
    """

    AHEAD = 128

    def __init__(self, video: VideoFormat, limits: int) -> None:
        self._video = video
        super().__init__(
            layouts.pixel_words(video),
            top=In(layouts.position(video)),
            rows=In(video.row_bits + 1),
            stride=In(3),
            left=In(video.word_bits),
            right=In(video.word_bits),
            limits=In(layouts.position(video)).array(limits),
        )

    def elaborate(self, platform: Any) -> Module:
        m, video = Module(), self._video
        at, word = Signal.like(self.top, reset_less=True), Signal.like(self.left, reset_less=True)
        rows, further = Signal.like(self.rows, reset_less=True), Signal(range(BURST), reset_less=True)
        arrived, wanted, ends_row = Signal(len(self.limits)), Signal(), Signal(reset_less=True)
        samples = (sample[: video.sample_bits] for pixel in self.read.word for sample in pixel)
        rewind, taken = self.queue(m, self.AHEAD, BURST, wanted, pixels=Cat(samples), bad=self.read.failed)

        # A burst ends with its row, or on a multiple of its greatest length.
        low = len(further)
        m.d.sync += [
            arrived.eq(Cat(layouts.before(at, limit) for limit in self.limits)),
            wanted.eq(arrived.all() & (rows != 0)),
            ends_row.eq(word[low:] == self.right[low:]),
            further.eq(Mux(ends_row, self.right[:low], BURST - 1) - word[:low]),
        ]
        index = layouts.word_index(video, at.frame, at.row, word)
        m.d.comb += assign(self.bursts.payload, index=index, further=further)
        with m.If(rewind):
            m.d.sync += [at.eq(self.top), word.eq(self.left), rows.eq(self.rows)]
        with m.Elif(taken & ends_row):
            m.d.sync += [at.row.eq(at.row + self.stride), word.eq(self.left), rows.eq(rows - 1)]
        with m.Elif(taken):
            m.d.sync += word.eq(Cat(Const(0, low), word[low:] + 1))
        return m


class Unpacker:
    """Splits a plan's words into items of so many bits. ``take`` moves on, and ``restart`` starts a word.

    ``ends_word`` says when a take uses the word up.
    """

    def __init__(self, m: Module, words: Any, bits: int, take: Value, restart: Value) -> None:
        count = plan_words.PAYLOAD_BITS // bits
        index, self.ends_word = Signal(range(count)), Signal(name="ends_word")
        self.item = select([words.payload.bits.word_select(k, bits) for k in range(count)], index)
        with m.If(restart):
            m.d.sync += [index.eq(0), self.ends_word.eq(0)]
        with m.Elif(take):
            m.d.sync += [index.eq(Mux(self.ends_word, 0, index + 1)), self.ends_word.eq(index == count - 2)]
