"""The pyramid's control."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from prism.common.draws import KEY_STEP
from prism.common.settings import Settings
from prism.hdl import layouts
from prism.hdl.arithmetic import select
from prism.hdl.host.program import Unit, program
from prism.hdl.host.records import Output
from prism.hdl.layouts import assign

INSTRUCTION = data.StructLayout(
    {
        "units": len(Unit),
        "walk": 2,
        "last_beat": 5,
        "level": layouts.LEVEL,
        "last_walk": 9,
        "jump": 2,
        "unvoted": 1,
        "output": 2,
    }
)


class Sequencer(wiring.Component):
    """Runs ``hdl.host.program.program`` from a ROM. Walks never overlap, so no read is stale.

    ``instruction.units`` has one bit set, for the stage at work. ``retired`` pulses after each instruction.
    If it ``remembers``, the program for ``video`` follows the other in the ROM.
    """

    def __init__(self, settings: Settings, beats: Mapping[Unit, int], remembers: bool = False) -> None:
        still = program(settings)
        self._video_at = len(still) * remembers
        self._program = [
            {
                "units": 1 << line.unit,
                "walk": line.walk,
                "last_beat": 0 if line.output == Output.MATCHES else beats[line.unit] - 1,
                "level": line.level,
                "last_walk": line.walks - 1,
                "jump": line.jump,
                "unvoted": line.unvoted,
                "output": line.output,
            }
            for line in still + program(settings, video=True) * remembers
        ]
        super().__init__({
            "geometry": In(layouts.GEOMETRY).array(len(settings.passes)),
            "start": In(1),
            "key": In(32),
            "video": In(1),
            "warm": In(1),
            "busy": Out(1),
            "instruction": Out(INSTRUCTION),
            "context": Out(layouts.CONTEXT),
            "walk": Out(1),
            "walked": In(1),
            "retired": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.program = rom = memory.Memory(
            shape=INSTRUCTION, depth=len(self._program), init=self._program
        )
        reader, now, context = rom.read_port(), self.instruction, self.context
        walks = Signal.like(now.last_walk)
        m.d.sync += [self.walk.eq(0), self.retired.eq(0)]
        m.d.sync += assign(context, level=now.level, jump=now.jump, unvoted=now.unvoted, colour=walks[0])
        m.d.sync += assign(context, recalled=self.warm & (now.level == 0), output=now.output)
        m.d.sync += context.geometry.eq(select(list(self.geometry), context.level))

        with m.FSM():
            with m.State("idle"), m.If(self.start):
                m.d.sync += [context.key.eq(self.key), self.busy.eq(1)]
                m.d.sync += reader.addr.eq(Mux(self.video, self._video_at, 0))
                m.next = "fetch"
            with m.State("fetch"):
                m.next = "decode"
            with m.State("decode"):
                m.d.sync += [
                    now.eq(reader.data),
                    reader.addr.eq(reader.addr + 1),
                    walks.eq(0),
                    self.walk.eq(1),
                ]
                m.next = "walk"
            with m.State("walk"), m.If(self.walked):
                with m.If(walks == now.last_walk):
                    m.next = "retire"
                with m.Else():
                    m.d.sync += [walks.eq(walks + 1), self.walk.eq(1)]
            with m.State("retire"):
                m.d.sync += self.retired.eq(1)
                m.next = "decode"
                with m.If(now.units[Unit.SEARCH]):
                    m.d.sync += context.key.eq(context.key + KEY_STEP)
                with m.If(now.units[Unit.UNLOAD] & (now.output == Output.FILL)):
                    m.d.sync += [now.units.eq(0), self.busy.eq(0)]
                    m.next = "idle"
        return m
