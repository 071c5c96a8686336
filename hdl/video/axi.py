"""The AXI4 master: bursts of at most sixteen 64-bit words, with an ID for each client."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import crc, data, wiring
from amaranth.lib.wiring import In, Out

from prism.hdl.arithmetic import select
from prism.hdl.host.plan_words import CHECK_BITS, PAYLOAD_BITS
from prism.hdl.host.video import BURST, PAGE_BITS, WORD_BYTES
from prism.hdl.layouts import assign
from prism.hdl.pipeline import Pipeline
from prism.hdl.video import layouts
from prism.hdl.video.fifo import Fifo

ID_BITS = 3
PAGE = 32 - PAGE_BITS
_BYTE_BITS = (WORD_BYTES - 1).bit_length()
# Whole words, incrementing, normal memory that may be buffered, unprivileged secure data.
_ATTRIBUTES = {"size": Const(_BYTE_BITS, 3), "burst": Const(1, 2), "cache": Const(3, 4), "prot": Const(0, 3)}


def _address_channel(name: str) -> dict[str, Any]:
    widths = {"id": ID_BITS, "addr": 32, "len": 8} | {key: len(value) for key, value in _ATTRIBUTES.items()}
    return {f"{name}{key}": Out(bits) for key, bits in widths.items()} | {
        f"{name}valid": Out(1),
        f"{name}ready": In(1),
    }


READ_BUS = wiring.Signature(
    _address_channel("ar")
    | {"rid": In(ID_BITS), "rdata": In(64), "rresp": In(2), "rlast": In(1), "rvalid": In(1), "rready": Out(1)}
)
WRITE_BUS = wiring.Signature(
    _address_channel("aw")
    | {"wdata": Out(64), "wstrb": Out(WORD_BYTES), "wlast": Out(1), "wvalid": Out(1), "wready": In(1)}
    | {"bid": In(ID_BITS), "bresp": In(2), "bvalid": In(1), "bready": Out(1)}
)


def checksum(m: Module, payload: Value) -> Value:
    """The CRC of ``hdl.host.plan_words``, a cycle later."""
    m.submodules.crc = processor = crc.catalog.CRC16_XMODEM(data_width=PAYLOAD_BITS).create()
    m.d.comb += [processor.start.eq(1), processor.valid.eq(1), processor.data.eq(payload)]
    return processor.crc


def _address(page: Value, index: Value) -> Value:
    in_page = PAGE_BITS - _BYTE_BITS
    return Cat(Const(0, _BYTE_BITS), index[:in_page], page + index[in_page:])


class ReadPort(wiring.Component):
    """Serves the first client that asks. Each has room for what it asks, so no word is ever held back."""

    OUTSTANDING = 6  # bursts: enough to hide 100 cycles, and few enough that an urgent one soon has its turn

    def __init__(self, clients: int) -> None:
        super().__init__({
            "bus": Out(READ_BUS),
            "pages": In(PAGE).array(clients),
            "salt": In(CHECK_BITS),
            "bursts": In(layouts.BURSTS).array(clients),
            "reads": Out(layouts.READ).array(clients),
            "failed": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m, bus = Module(), self.bus
        m.d.comb += [getattr(bus, f"ar{name}").eq(value) for name, value in _ATTRIBUTES.items()]
        m.d.comb += bus.rready.eq(1)

        p = Pipeline(m)
        p.step(valid=bus.rvalid, client=bus.rid, word=bus.rdata, failed=bus.rresp[1], last=bus.rlast)
        ended, check = p.valid & p.last, checksum(m, p.word[:PAYLOAD_BITS])
        m.d.sync += self.failed.eq(p.valid & p.failed)
        p.wait(1)
        index = check ^ p.word[PAYLOAD_BITS:] ^ self.salt
        for client, read in enumerate(self.reads):
            m.d.sync += read.valid.eq(p.valid & (p.client == client))
        p.step(index=index)
        word, failed = p.word, p.failed
        for read in self.reads:
            m.d.comb += [read.word.eq(word), read.failed.eq(failed), read.index.eq(p.index)]

        outstanding, accepted = Signal(range(self.OUTSTANDING + 1)), Signal()
        burst = Signal(self.bursts[0].payload.shape(), reset_less=True)
        page = Signal(PAGE, reset_less=True)
        m.d.sync += [accepted.eq(0), outstanding.eq(outstanding + accepted - ended)]
        m.d.sync += [client.ready.eq(0) for client in self.bursts]
        with m.FSM():
            with m.State("choose"):
                for index, client in reversed(list(enumerate(self.bursts))):
                    with m.If(client.valid & (outstanding != self.OUTSTANDING)):
                        m.d.sync += bus.arid.eq(index)
                        m.next = "take"
            with m.State("take"):
                m.d.sync += [client.ready.eq(bus.arid == index) for index, client in enumerate(self.bursts)]
                m.d.sync += burst.eq(select([client.payload for client in self.bursts], bus.arid))
                m.d.sync += [page.eq(select(list(self.pages), bus.arid)), accepted.eq(1)]
                m.next = "add"
            with m.State("add"):
                m.d.sync += [bus.araddr.eq(_address(page, burst.index)), bus.arlen.eq(burst.further)]
                m.d.sync += bus.arvalid.eq(1)
                m.next = "offer"
            with m.State("offer"), m.If(bus.arready):
                m.d.sync += bus.arvalid.eq(0)
                m.next = "choose"
        return m


class WritePort(wiring.Component):
    """Serves its clients in turn. Each offers a burst only once its words are sure to follow."""

    def __init__(self, clients: int) -> None:
        super().__init__({
            "bus": Out(WRITE_BUS),
            "pages": In(PAGE).array(clients),
            "bursts": In(layouts.BURSTS).array(clients),
            "writes": In(layouts.WRITES).array(clients),
            "answers": Out(layouts.ANSWER).array(clients),
            "failed": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m, bus = Module(), self.bus
        m.d.comb += [getattr(bus, f"aw{name}").eq(value) for name, value in _ATTRIBUTES.items()]
        m.d.comb += bus.bready.eq(1)
        m.d.sync += self.failed.eq(bus.bvalid & bus.bresp[1])
        for client, answer in enumerate(self.answers):
            m.d.sync += assign(answer, valid=bus.bvalid & (bus.bid == client), failed=bus.bresp[1])

        beat = data.StructLayout({"write": self.writes[0].payload.shape(), "last": 1})
        m.submodules.beats = beats = Fifo(beat, 16, slack=2)
        m.d.comb += [
            bus.wvalid.eq(beats.o.valid),
            beats.o.ready.eq(bus.wready),
            bus.wlast.eq(beats.o.payload.last),
        ]
        m.d.comb += [bus.wdata.eq(beats.o.payload.write.word), bus.wstrb.eq(beats.o.payload.write.strobes)]

        owner, further = Signal(range(len(self.bursts))), Signal(range(BURST))
        sending, last = Signal(), Signal()
        burst = self.bursts[0].payload.shape()(_of(self.bursts, "payload", owner))
        moves = sending & beats.room & _of(self.writes, "valid", owner)
        for client, (bursts, writes) in enumerate(zip(self.bursts, self.writes, strict=True)):
            m.d.comb += bursts.ready.eq((owner == client) & ~sending & ~bus.awvalid)
            m.d.comb += writes.ready.eq((owner == client) & sending & beats.room)
        p = Pipeline(m)
        p.step(valid=moves, write=_of(self.writes, "payload", owner), last=last)
        m.d.comb += [beats.i.valid.eq(p.valid), *assign(beats.i.payload, write=p.write, last=p.last)]

        following, page = self._next_waiting(owner), select(list(self.pages), owner)
        with m.If(bus.awready):
            m.d.sync += bus.awvalid.eq(0)
        with m.If(~sending & ~bus.awvalid):
            m.d.sync += [bus.awid.eq(owner), bus.awaddr.eq(_address(page, burst.index))]
            m.d.sync += [bus.awlen.eq(burst.further), further.eq(burst.further), last.eq(burst.further == 0)]
            with m.If(_of(self.bursts, "valid", owner)):
                m.d.sync += [bus.awvalid.eq(1), sending.eq(1)]
            with m.Else():
                m.d.sync += owner.eq(following)
        with m.If(moves):
            m.d.sync += [further.eq(further - 1), last.eq(further == 1)]
            with m.If(last):
                m.d.sync += [sending.eq(0), owner.eq(following)]
        return m

    def _next_waiting(self, owner: Value) -> Value:
        """The first client after the owner that offers a burst, or the owner if none does."""
        count, choices = len(self.bursts), []
        for current in range(count):
            choice: Any = current
            for other in ((current - back) % count for back in range(1, count)):
                choice = Mux(self.bursts[other].valid, other, choice)
            choices.append(choice)
        return select(choices, owner)


def _of(clients: Sequence[Any], member: str, owner: Value) -> Value:
    return select([getattr(client, member) for client in clients], owner)
