"""The cluster engine: one window in, its hole out. docs/hardware.md has the block diagram."""

from functools import reduce
from itertools import product
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from prism.common.level import PATCH
from prism.common.settings import Settings
from prism.hdl import layouts
from prism.hdl.field import Field
from prism.hdl.host import records
from prism.hdl.host.program import Unit
from prism.hdl.loader import Loader
from prism.hdl.pyramid import Halve, InheritMatches, InheritValues
from prism.hdl.relax import Relax
from prism.hdl.search import Search
from prism.hdl.sequencer import Sequencer
from prism.hdl.slope import Slope
from prism.hdl.unload import Unload
from prism.hdl.vote import Vote
from prism.hdl.walker import Walker
from prism.hdl.window import Window

STAGES = dict(zip(Unit, (Halve, InheritMatches, InheritValues, Search, Slope, Vote, Relax), strict=False))


class ClusterEngine(wiring.Component):
    """Equals ``fixed_point.model.FIXED.run``. ``hdl.host.records`` defines what ``i`` takes and ``o`` gives.

    ``busy`` is high from a START record until the last result is queued. With ``probes`` there are ports for
    a bench: every write to a memory, a pulse after each instruction, and ``pause``, which stalls the walk.
    An engine that ``remembers`` also has the program for video, and takes and gives matches.
    """

    def __init__(self, settings: Settings, probes: bool = False, remembers: bool = False) -> None:
        self.settings, self.probes, self.remembers = settings, probes, remembers
        members = {
            "i": In(stream.Signature(records.RECORD_BITS)),
            "o": Out(stream.Signature(layouts.struct(records.result(settings, remembers)))),
            "busy": Out(1),
        }
        if probes:
            members |= {
                "pause": In(1),
                "retired": Out(1),
                "write": Out(layouts.write(settings)),
                "store": Out(layouts.store(settings)),
                "loads": Out(layouts.LOADS),
            }
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m, settings = Module(), self.settings
        stages = {unit: stage(settings) for unit, stage in STAGES.items()}
        stages[Unit.UNLOAD] = Unload(settings, self.remembers)
        m.submodules.loader = loader = Loader(settings, self.remembers)
        m.submodules.sequencer = sequencer = Sequencer(
            settings, {unit: stage.beats for unit, stage in stages.items()}, self.remembers
        )
        m.submodules.walker = walker = Walker()
        m.submodules.window = window = Window(settings)
        m.submodules.field = field = Field(settings)
        now, context = sequencer.instruction, sequencer.context

        wiring.connect(m, wiring.flipped(self.i), loader.i)
        wiring.connect(m, stages[Unit.UNLOAD].o, wiring.flipped(self.o))
        for block in (sequencer, window, field):
            m.d.comb += [port.eq(level) for port, level in zip(block.geometry, loader.geometry, strict=True)]
        m.d.comb += [block.entry.eq(loader.entry) for block in (walker, field, stages[Unit.SEARCH])]
        m.d.comb += [
            sequencer.start.eq(loader.start),
            sequencer.key.eq(loader.key),
            sequencer.video.eq(loader.video),
            sequencer.warm.eq(loader.warm),
            loader.busy.eq(sequencer.busy),
            self.busy.eq(sequencer.busy),
            walker.start.eq(sequencer.walk),
            walker.list.eq(Cat(now.walk, now.level)),
            walker.last_beat.eq(now.last_beat),
            walker.checkered.eq(now.units[Unit.SEARCH]),
            walker.colour.eq(context.colour),
            field.level.eq(context.level),
            stages[Unit.RELAX].loads.eq(stages[Unit.VOTE].loads),
        ]
        odd = Signal()
        pause = self.pause if self.probes else 0
        m.d.sync += [
            odd.eq(~odd),
            walker.wait.eq(
                now.units[Unit.HALVE] & odd | now.units[Unit.UNLOAD] & stages[Unit.UNLOAD].full | pause
            ),
            sequencer.walked.eq(Cat(stage.done for stage in stages.values()).any()),
        ]

        for unit, stage in stages.items():
            m.submodules[unit.name.lower()] = stage
            m.d.comb += [stage.i.eq(walker.o), stage.i.valid.eq(walker.o.valid & now.units[unit])]
            m.d.comb += [stage.context.eq(context), stage.match.eq(field.match)]
            m.d.comb += [stage.patch[a][b].eq(window.patch[a][b]) for a, b in product(range(PATCH), repeat=2)]

        # The stage at work has the memories' ports; the loader has them while none is.
        chosen = Signal(len(Unit) + 1)
        m.d.sync += chosen.eq(Cat(now.units, ~now.units.any()))
        for name, port in (
            ("read", window.read),
            ("write", window.write),
            ("lookup", field.lookup),
            ("store", field.store),
        ):
            offers = [getattr(block, name) for block in (*stages.values(), loader) if hasattr(block, name)]
            register = Signal(port.shape(), name=name, reset_less=True)
            m.d.sync += register.eq(
                reduce(or_, (Mux(chosen[k], Value.cast(offer), 0) for k, offer in enumerate(offers)))
            )
            m.d.comb += port.eq(register)

        if self.probes:
            m.d.comb += [self.write.eq(window.write), self.store.eq(field.store)]
            m.d.comb += [self.loads.eq(stages[Unit.VOTE].loads), self.retired.eq(sequencer.retired)]
        return m
