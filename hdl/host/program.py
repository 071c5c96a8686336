"""The engine's program: the steps of ``common.schedule`` as the walks that carry them out."""

from enum import IntEnum
from typing import NamedTuple

from prism.common.schedule import Step, steps, video_passes
from prism.common.settings import Settings
from prism.hdl.host.records import Output, Walk


class Unit(IntEnum):
    """The engine's stages."""

    HALVE = 0
    INHERIT_MATCHES = 1
    INHERIT_VALUES = 2
    SEARCH = 3
    SLOPE = 4
    VOTE = 5
    RELAX = 6
    UNLOAD = 7


WALKS = {
    Unit.HALVE: Walk.QUADS,
    Unit.INHERIT_MATCHES: Walk.BOX,
    Unit.INHERIT_VALUES: Walk.TILES,
    Unit.SEARCH: Walk.SITES,
    Unit.SLOPE: Walk.SITES,
    Unit.VOTE: Walk.TILES,
    Unit.RELAX: Walk.TILES,
}
UNLOADS = {Output.MATCHES: Walk.BOX, Output.WITNESSES: Walk.WITNESSES, Output.FILL: Walk.TILES}


class Instruction(NamedTuple):
    unit: Unit
    level: int
    walks: int = 1  # the colour changes from each to the next
    unvoted: bool = False  # a relaxation that comes before any vote
    step: Step | None = None  # the step that is complete after it
    output: Output = Output.FILL

    @property
    def walk(self) -> Walk:
        return UNLOADS[self.output] if self.unit == Unit.UNLOAD else WALKS[self.unit]

    @property
    def jump(self) -> int:
        return self.step.jump if self.step else 0


def program(settings: Settings, video: bool = False) -> list[Instruction]:
    instructions: list[Instruction] = []
    passes = video_passes(settings.passes, settings) if video else settings.passes
    for step in steps(passes, settings, key=0):
        match step.stage:
            case "inherit":
                if step.level < len(settings.passes) - 1:
                    instructions.append(Instruction(Unit.INHERIT_VALUES, step.level))
                instructions.append(Instruction(Unit.INHERIT_MATCHES, step.level, step=step))
            case "search":
                instructions.append(Instruction(Unit.SEARCH, step.level, 2, step=step))
            case "relax":
                unvoted = instructions[-1].unit != Unit.VOTE
                instructions.append(Instruction(Unit.RELAX, step.level, 2 * step.sweeps, unvoted, step))
            case stage:
                instructions.append(Instruction(Unit[stage.upper()], step.level, step=step))
    outputs = UNLOADS if video else [Output.FILL]
    return [*instructions, *(Instruction(Unit.UNLOAD, 0, output=output) for output in outputs)]
