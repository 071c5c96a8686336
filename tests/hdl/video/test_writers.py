"""The three blocks that write to memory, while the memory takes nothing or answers nothing."""

from itertools import product

import numpy as np
import pytest

import prism
from prism.common.level import HALF, TILE
from prism.hdl.host import plan_words
from prism.hdl.host.records import Output
from prism.hdl.host.video import BURST, MIN_SIDE, VideoFormat
from prism.hdl.video.history import History
from prism.hdl.video.paste import Paste
from prism.hdl.video.small_defects import SmallDefects
from prism.hdl.video.store import Store

VIDEO = VideoFormat(64, 64, 12)
each_blockage = pytest.mark.parametrize("blocked", ["bursts", "answers"])


class Memory:
    """Holds back the bursts or their answers for so many cycles, and then answers every other cycle."""

    def __init__(self, writer, blocked, cycles):
        self.writer, self.blocked, self.cycles = writer, blocked, cycles
        self.bursts, self.words, self.answered = [], [], 0

    async def serve(self, context):
        bursts, writes, left, whole, cycle = self.writer.bursts, self.writer.writes, 0, 0, 0
        while True:
            cycle += 1
            answers = whole > self.answered and cycle > self.cycles and cycle % 2
            context.set(bursts.ready, not left and (cycle > self.cycles or self.blocked != "bursts"))
            context.set(writes.ready, left > 0)
            context.set(self.writer.answer.valid, answers)
            ports = bursts.valid & bursts.ready, bursts.payload, writes.valid & writes.ready, writes.payload
            *_, begins, burst, moves, write = await context.tick().sample(*ports)
            self.answered += answers
            if moves:
                self.words.append(write.word)
                left -= 1
                whole += not left
            if begins:
                self.bursts.append(burst.index)
                left = burst.further + 1

    @property
    def samples(self):
        return [pixel[0] for word in self.words for pixel in word]


@each_blockage
@pytest.mark.parametrize("width", [MIN_SIDE, 4 * BURST])
def test_the_store_loses_nothing_while_the_memory_is_blocked(clocked, width, blocked):
    """The filter goes on for its whole latency after the store has run out of room."""
    store, rows = Store(VIDEO), 48 if width == MIN_SIDE else 20
    pixels = np.arange(rows * width).reshape(rows, width)
    memory = Memory(store, blocked, 36 * (width + HALF) // -(-width // (2 * BURST)))

    async def send(context):
        room = [1] * (SmallDefects.LATENCY + 2)
        for y, x in product(range(rows), range(width + HALF)):
            beat = {"valid": x < width, "pixel": [int(pixels[y, x % width]), 0], "ends_row": x == width - 1}
            goes = False
            while not goes:
                goes = room.pop(0)
                context.set(store.i, beat if goes else {})
                room.append((await context.tick().sample(store.room))[-1])
        await context.tick().repeat(memory.cycles)
        assert context.get(store.stored.row) == rows

    clocked(store, send, memory.serve)
    assert memory.samples == pixels.ravel().tolist()
    assert memory.bursts == [
        y << VIDEO.word_bits | x for y in range(rows) for x in range(0, width // 2, BURST)
    ]


@each_blockage
def test_the_paste_is_busy_until_the_memory_has_the_whole_fill(clocked, blocked):
    paste, rows = Paste(prism.Settings(), VIDEO), 80
    memory = Memory(paste, blocked, 500)

    async def send(context):
        context.set(paste.order, {"valid": 1, "scale": {"spread": 512, "highest": 4095}})  # a count to a step
        await context.tick()
        context.set(paste.order.valid, 0)
        for row in range(rows):
            values = {f"value{lane}": TILE * row + lane for lane in range(TILE)}
            place = {"y": row // 2, "tile": row % 2, "holes": 15, "last": row == rows - 1}
            context.set(paste.i.payload, {"output": Output.FILL, **place, **values})
            context.set(paste.i.valid, 1)
            await context.tick().until(paste.i.ready)
        context.set(paste.i.valid, 0)
        await context.tick().until(~paste.busy)
        assert memory.answered == rows

    clocked(paste, send, memory.serve)
    assert memory.samples == list(range(TILE * rows))


@each_blockage
def test_the_history_is_written_only_when_the_memory_has_all_of_it(clocked, blocked):
    history, bursts = History(), 24
    memory, keeps = Memory(history, blocked, 400), history.paste.keeps

    async def send(context):
        for word in range(bursts * plan_words.BURST):
            await context.tick().until(history.paste.room)
            context.set(keeps.payload, {"word": word, "last": word == bursts * plan_words.BURST - 1})
            context.set(keeps.valid, 1)
            await context.tick()
            context.set(keeps.valid, 0)
        await context.tick().until(history.paste.written)
        assert memory.answered == bursts

    clocked(history, send, memory.serve)
    assert [word.as_bits() for word in memory.words] == list(range(bursts * plan_words.BURST))
