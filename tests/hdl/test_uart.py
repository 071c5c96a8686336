"""The serial port, and the link of the board around a stand-in for its engine."""

import zlib

import pytest
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

import prism
from prism.hdl import board
from prism.hdl.host import link, records
from prism.hdl.layouts import struct
from prism.hdl.uart import Receiver, Transmitter

DIVISOR = 50  # the board's
BYTES = [0x00, 0xFF, 0x55, 0xAA, 0x01, 0x80, 0x3C]


def framed(byte, stop=1):
    return [0, *(byte >> place & 1 for place in range(8)), stop]


def on_the_line(bits, cycles_per_bit=DIVISOR):
    return [bits[int(cycle / cycles_per_bit)] for cycle in range(int(len(bits) * cycles_per_bit))]


@pytest.fixture
def received(clocked):
    def run(levels):
        receiver, found = Receiver(DIVISOR), []

        async def bench(context):
            for level in [1] * 4 + levels + [1] * 12 * DIVISOR:
                context.set(receiver.rx, level)
                *_, valid, byte = await context.tick().sample(receiver.o.valid, receiver.o.payload)
                found.extend([byte] * valid)

        clocked(receiver, bench)
        return found

    return run


@pytest.mark.parametrize("error", [-0.04, 0, 0.04])
def test_bytes_on_end_arrive_from_a_clock_that_is_a_little_off(received, error):
    bits = [bit for byte in BYTES for bit in framed(byte)]
    assert received(on_the_line(bits, DIVISOR * (1 + error))) == BYTES


def test_a_glitch_and_a_byte_with_no_stop_bit_give_nothing(received):
    glitch, broken = [0] * 10 + [1] * 2 * DIVISOR, on_the_line(framed(0x7F, stop=0))[: -DIVISOR // 3]
    assert received(glitch + broken + [1] * 2 * DIVISOR + on_the_line(framed(0x42))) == [0x42]


def test_each_bit_that_is_sent_lasts_the_divisor(clocked):
    transmitter = Transmitter(DIVISOR)

    async def bench(context):
        for byte in BYTES:
            context.set(transmitter.i.payload, byte)
            context.set(transmitter.i.valid, 1)
            await context.tick().until(transmitter.i.ready)
            for level in on_the_line(framed(byte)):
                assert context.get(transmitter.tx) == level
                await context.tick()

    clocked(transmitter, bench)


class Echo(wiring.Component):
    """Stands in for the engine, and gives each record back as a result."""

    def __init__(self, settings):
        result = struct(records.result(settings))
        super().__init__({"i": In(stream.Signature(records.RECORD_BITS)), "o": Out(stream.Signature(result))})

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.o.valid.eq(self.i.valid | self.o.valid & ~self.o.ready)
        with m.If(self.i.valid):
            m.d.sync += self.o.payload.eq(self.i.payload)
        return m


def test_the_board_sums_what_it_hears_and_its_results_but_not_its_status(clocked, monkeypatch):
    monkeypatch.setattr(board, "ClusterEngine", Echo)
    settings, m = prism.Settings(), Module()
    m.submodules.board = block = board.Board(settings, 4)
    m.submodules.listener = listener = Receiver(4)
    m.d.comb += listener.rx.eq(block.tx)
    result_digits = link.digits(records.width(records.result(settings)))
    digits = [*range(100, 99 + result_digits), 1]
    record = bytes([*digits, *[0] * (link.digits(records.RECORD_BITS) - result_digits), link.Command.COMMIT])
    answers = []

    async def bench(context):
        context.set(block.rx, 1)
        for message in ([link.Command.RESET, link.Command.STATUS], record, [link.Command.STATUS]):
            answers.append([])
            for level in on_the_line([1, *(bit for byte in message for bit in framed(byte)), *[1] * 170], 4):
                context.set(block.rx, level)
                *_, valid, byte = await context.tick().sample(listener.o.valid, listener.o.payload)
                answers[-1].extend([byte] * valid)

    clocked(m, bench)
    assert answers[1] == digits
    status = records.unpack(
        link.STATUS, sum(digit << link.DIGIT_BITS * k for k, digit in enumerate(answers[2]))
    )
    sums = {"received": zlib.crc32(record), "sent": zlib.crc32(bytes(digits))}
    assert status == {"identity": link.identity(settings), **sums}
