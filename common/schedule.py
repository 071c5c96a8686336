"""The order of the stages on one cluster, for the models and for the hardware's sequencer."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from prism.common.draws import KEY_STEP, WORD
from prism.common.settings import Settings

Stage = Literal["halve", "inherit", "search", "slope", "vote", "relax"]

JUMPS = (3, 1)  # how far a site looks for its neighbours, on even and odd passes; odd, to change colour


class Step(NamedTuple):
    stage: Stage
    level: int  # the level that it writes
    turn: int = 0  # the pass within that level
    key: int = 0
    sweeps: int = 0

    @property
    def jump(self) -> int:
        return JUMPS[self.turn % 2]

    def __str__(self) -> str:
        return f"{self.stage}, level {self.level}, pass {self.turn}"


def video_passes(passes: Sequence[int], settings: Settings) -> tuple[int, ...]:
    """The passes for a frame of a sequence, coarsest first. That level is cheap, and keeps all of its own."""
    return (passes[0], *(math.ceil(count * settings.video_share) for count in passes[1:]))


def steps(passes: Sequence[int], settings: Settings, key: int) -> Iterator[Step]:
    """For so many passes on each level, coarsest first."""
    coarsest = len(passes) - 1
    for level in range(1, coarsest + 1):
        yield Step("halve", level)
    for level in range(coarsest, -1, -1):
        yield Step("inherit", level)
        if level == coarsest:
            # Nothing has voted yet, so this spreads the rim inward.
            yield Step("relax", level, sweeps=settings.start_sweeps)
        for turn in range(passes[coarsest - level]):
            yield Step("search", level, turn, key)
            if settings.as_published:
                yield Step("vote", level, turn)
            else:
                yield Step("slope", level, turn)
                yield Step("vote", level, turn)
                yield Step("relax", level, turn, sweeps=settings.sweeps)
            key = (key + KEY_STEP) & WORD
