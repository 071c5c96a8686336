"""The streams and the buses. Each function takes a block's module, and states what is proved of it."""

from types import ModuleType
from typing import Any

from amaranth import Cat, Const, Mux, Value

from prism.common.settings import Settings
from prism.hdl.host.registers import REGISTERS, Access
from prism.hdl.host.video import BURST, PAGE_BITS, WORD_BYTES, VideoFormat
from prism.hdl.window import Window

from .proof import Proof

SETTINGS, VIDEO = Settings(), VideoFormat()


def holds(p: Proof, valid: Value, ready: Value, *payload: Any) -> Value:
    """An offer that was refused is made again, unchanged."""
    return ~p.past(valid & ~ready) | valid & (Cat(payload) == p.past(Cat(payload)))


def stream_holds(p: Proof, stream: Any) -> Value:
    return holds(p, stream.valid, stream.ready, stream.payload)


def channel_holds(p: Proof, bus: Any, prefix: str, *payload: str) -> Value:
    return holds(p, *(getattr(bus, prefix + name) for name in ("valid", "ready", *payload)))


def never_overflows(p: Proof, path: str) -> tuple[Value, Value]:
    """Of the ``Fifo`` there. Gives how many words it has in its RAM, and how many in all."""
    fifo, prefix = p.part(path).origins[0], f"{path}." * bool(path)
    written, read = p[f"{prefix}written"], p[f"{prefix}read"]
    count = (written - read)[: len(read)]
    p.claim(~fifo.i.valid, when=count.all())
    p.lemma(p[f"{prefix}following"] == (read + 1)[: len(read)])
    p.lemma(count != 0, when=p[f"{prefix}stored"])
    return count, count + p[f"{prefix}fetched"] + fifo.o.valid


def within_slack(p: Proof, path: str) -> Value:
    """The rule that whoever fills that ``Fifo`` must keep. It follows that the queue never overflows."""
    fifo = p.part(path).origins[0]
    count, _ = never_overflows(p, path)
    credit = p.register(range(fifo._slack + 1))
    p.m.d.sync += credit.eq(Mux(fifo.room, fifo._slack, credit - fifo.i.valid))
    p.lemma((count + credit < fifo._depth) & (credit <= fifo._slack))
    return ~fifo.i.valid | fifo.room | (credit != 0)


def queue(module: ModuleType) -> Proof:
    """Every word leaves once, in order and unchanged, and `valid` never waits for `ready`."""
    p = Proof(fifo := module.Fifo(4, 16, slack=2))
    p.assume(within_slack(p, ""))
    p.claim(stream_holds(p, fifo.o))
    _, held = never_overflows(p, "")
    leaves, counted = fifo.o.valid & fifo.o.ready, p.register(5)
    p.m.d.sync += counted.eq(counted + fifo.i.valid - leaves)
    p.claim(counted == held)
    p.claim(fifo.o.valid | p.lately(fifo.o.valid | (held == 0), 3), when=held != 0)

    # The solver picks any one word to follow.
    following, word, ahead = p.register(), p.register(4), p.register(5)
    with p.m.If(~following):
        p.m.d.sync += [
            following.eq(fifo.i.valid & p.free()),
            word.eq(fifo.i.payload),
            ahead.eq(held - leaves),
        ]
    with p.m.Elif(leaves):
        p.m.d.sync += [following.eq(ahead != 0), ahead.eq(ahead - 1)]
    in_registers = fifo.o.valid + p["fetched"]
    fetched, stored = p.part("words")._read_ports[0]._data, p.peek("words", p["read"] + ahead - in_registers)
    found = Mux(ahead < fifo.o.valid, fifo.o.payload, Mux(ahead < in_registers, fetched, stored))
    p.claim((ahead < held) & (found == word), when=following)
    return p


def axi_reads(module: ModuleType) -> Proof:
    """AR holds still, carries each burst that was taken once, and has at most six outstanding."""
    p = Proof(port := module.ReadPort(6))
    bus, state = port.bus, p["fsm_state"]
    for client in port.bursts:
        p.assume(stream_holds(p, client))
    p.assume(Cat(port.pages) == p.past(Cat(port.pages)), when=state != 0)
    p.claim(channel_holds(p, bus, "ar", "id", "addr", "len"))
    p.claim(bus.rready)

    owed, ends = p.register(4), bus.rvalid & bus.rlast
    p.assume(owed != 0, when=ends)
    p.m.d.sync += owed.eq(owed + (bus.arvalid & bus.arready) - ends)
    p.claim(owed <= 6)
    p.lemma(p["outstanding"] + p["accepted"] == owed + state[1] + p.past(ends))
    p.lemma(p["outstanding"] + (state == 1) + p["accepted"] <= 6)
    p.lemma(bus.arvalid == (state == 3))

    takes = Cat(client.ready for client in port.bursts)
    p.claim(p.past(takes.any()) == (bus.arvalid & ~p.past(bus.arvalid)))
    for index, (client, page) in enumerate(zip(port.bursts, port.pages, strict=True)):
        address = ((page << PAGE_BITS) + client.payload.index * WORD_BYTES)[:32]
        p.claim(client.valid & (takes == 1 << index), when=client.ready)
        p.claim(
            (bus.arid == index)
            & (bus.araddr == p.past(address))
            & (bus.arlen == p.past(client.payload.further)),
            when=p.past(client.ready),
        )
    return p


def axi_writes(module: ModuleType) -> Proof:
    """AW and W hold still, no word is lost, and each burst has AWLEN + 1 words, with WLAST on the last."""
    p = Proof(port := module.WritePort(3))
    bus, beats = port.bus, p.part("beats").origins[0]
    p.claim(channel_holds(p, bus, "aw", "id", "addr", "len"))
    p.claim(channel_holds(p, bus, "w", "data", "strb", "last"))
    p.claim(bus.bready)
    p.claim(within_slack(p, "beats"))

    # The words are counted into the queue, which keeps their order.
    left, begins = p.register(range(BURST + 1)), bus.awvalid & ~p.past(bus.awvalid)
    p.m.d.sync += left.eq(Mux(begins, bus.awlen + 1, left - beats.i.valid))
    p.claim(begins == p.past(Cat(client.valid & client.ready for client in port.bursts).any()))
    p.claim(beats.i.valid == p.past(Cat(client.valid & client.ready for client in port.writes).any()))
    p.claim((left == 0) & (bus.awlen < BURST), when=begins)
    p.claim((left != 0) & (beats.i.payload.last == (left == 1)), when=beats.i.valid)
    further, sending = p["further"], p["sending"]
    p.lemma(left == Mux(sending, further + 1, 0) + beats.i.valid, when=~begins)
    p.lemma(p["owner"] < len(port.bursts))
    p.lemma(p["last"] == (further == 0), when=sending)
    return p


def axi_lite(module: ModuleType) -> Proof:
    """Each request gets one prompt answer that holds still, and a locked register keeps its value."""
    p = Proof(file := module.Registers())
    bus = file.bus
    for channel in (("aw", "addr"), ("w", "data", "strb"), ("ar", "addr")):
        p.assume(channel_holds(p, bus, *channel))
    p.claim(channel_holds(p, bus, "b", "resp"))
    p.claim(channel_holds(p, bus, "r", "data", "resp"))
    p.claim(bus.awready == bus.wready)
    for asked, taken, answers, heard in (
        (bus.awvalid & bus.wvalid, bus.awready, bus.bvalid, bus.bready),
        (bus.arvalid, bus.arready, bus.rvalid, bus.rready),
    ):
        p.claim(asked & ~answers, when=taken)
        p.claim(answers == p.past(taken | answers & ~heard))
        p.claim(taken, when=p.past(asked & ~answers & ~taken))
    locked = [register for register in REGISTERS.values() if register.access is Access.LOCKED]
    values = Cat(file.values[register.name] for register in locked)
    p.claim(values == p.past(values), when=p.past(file.locked))
    refused = file.locked & Cat(bus.awaddr[2:] == register.offset >> 2 for register in locked).any()
    p.claim(bus.bresp == Mux(p.past(refused), module.SLVERR, 0), when=p.past(bus.awready))
    return p


def _reader(reader: Any) -> Proof:
    """Its bursts hold still and stay inside 128 bytes, and it has room for every word that it asks for."""
    p, bursts = Proof(reader), reader.bursts
    owed = p.register(9)
    p.m.d.sync += owed.eq(owed + Mux(bursts.ready, bursts.payload.further + 1, 0) - reader.read.valid)
    p.assume(bursts.valid, when=bursts.ready)
    p.assume(owed != 0, when=reader.read.valid)
    p.assume(reader.idle, when=reader.run & ~p.past(reader.run))
    p.claim(stream_holds(p, bursts))
    p.claim(bursts.payload.index[:4] + bursts.payload.further < BURST, when=bursts.valid)
    p.claim(owed == 0, when=reader.idle)
    _, held = never_overflows(p, "queue")
    pending, depth = p["pending"], p.part("queue").origins[0]._depth
    p.lemma(pending == owed + held + p["used"])
    p.lemma(pending + Mux(bursts.valid, bursts.payload.further + 1, 0) <= depth)
    return p


def plan_reader(module: ModuleType) -> Proof:
    return _reader(module.PlanReader(16))


def row_reader(module: ModuleType) -> Proof:
    p = _reader(reader := module.RowReader(VIDEO, limits=1))
    ends, reading = Cat(reader.left, reader.right), reader.run | reader.bursts.valid
    p.assume(reader.left <= reader.right)
    p.assume(ends == p.past(ends), when=reading)
    p.lemma(p["word"] <= reader.right, when=reading)
    return p


def video_in(module: ModuleType) -> Proof:
    """Every pixel that `s_axis` takes has a place in the queues."""
    p = Proof(framer := module.Framer(VIDEO))
    p.claim(p.part("lines").origins[0].i.valid == p.past(framer.i.valid & framer.i.ready))
    p.claim(within_slack(p, "lines"))
    p.claim(within_slack(p, "head"))
    return p


def video_out(module: ModuleType) -> Proof:
    """`m_axis` holds still, and however long it is refused, no pixel is lost."""
    p = Proof(playback := module.Playback(VIDEO))
    for reader in (playback.map, playback.frame):
        p.m.d.comb += [port.eq(p.free(len(Value.cast(port)))) for port in (reader.read, reader.bursts.ready)]
    p.claim(stream_holds(p, playback.o))
    p.claim(within_slack(p, "queue"))
    return p


def engine_in(module: ModuleType) -> Proof:
    """No record is taken from START until the engine is done."""
    p = Proof(loader := module.Loader(SETTINGS, remembers=True))
    p.assume(loader.busy, when=p.past(loader.start))
    p.assume(~loader.busy, when=~p.past(loader.start | loader.busy))
    p.claim(~loader.i.ready, when=loader.start | loader.busy)
    p.claim(loader.i.ready, when=p.past(~loader.start & ~loader.busy & ~loader.i.valid))
    return p


def engine_out(module: ModuleType) -> Proof:
    """Results hold still and none is lost, if no more than eight beats come once the stage is `full`."""
    p = Proof(unload := module.Unload(SETTINGS, remembers=True))
    fifo, credit = p.part("queue").origins[0], p.register(4)
    p.m.d.sync += credit.eq(Mux(unload.full, credit - unload.i.valid, 8))
    p.assume(~unload.full | (credit != 0), when=unload.i.valid)
    p.claim(stream_holds(p, unload.o))
    p.claim(fifo.w_rdy, when=fifo.w_en)
    # The beats in the pipeline up to each stage. Z3 is slow to count them for itself.
    coming = Const(0)
    for stage in range(Window.LATENCY + 4):
        earlier, coming = coming, p.past((coming + unload.i.valid)[:5])
        p.lemma((coming == earlier + p[f"valid_d{stage}" if stage else "valid"]) & (coming <= stage + 1))
    p.lemma(fifo.level + coming + credit < fifo.depth - 2)
    return p
