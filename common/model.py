"""What a model provides, and the loop over the levels and passes of one cluster."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from prism.common.draws import first_key
from prism.common.layer import Layer, inside
from prism.common.level import Level
from prism.common.matches import Matches, recall
from prism.common.schedule import Stage, Step, steps
from prism.common.settings import Settings

Merge = Callable[[Sequence[np.ndarray]], np.ndarray]  # from the filled window of each view, to one
Watch = Callable[[Step, Sequence[Layer]], None]


class Scale(NamedTuple):
    """The statistics of a window's known samples: ``spread`` of them make 128 units around ``centre``."""

    centre: Any
    spread: Any
    lowest: Any
    highest: Any


class Picture(NamedTuple):
    """A window as the blend over time sees it: the target in the frame's units, and a job's guide."""

    target: np.ndarray
    guide: np.ndarray
    halvings: np.ndarray  # of a new fill's say at each pixel, the last time


Places = tuple[np.ndarray, ...]  # rows and columns
# Takes this frame's picture and the last, the hole, the witnesses and the scale. Gives the picture to keep.
Blend = Callable[[Picture, Picture, np.ndarray, Places, Scale, Settings], Picture]


@dataclass(frozen=True)
class Job:
    """One cluster's window, normalised and aligned, as an engine takes it."""

    levels: tuple[Level, ...]
    value: np.ndarray
    guide: np.ndarray
    flags: np.ndarray
    priors: Sequence[Any] | None = None  # for each level
    matches: Matches | None = None  # the last frame's, to start from

    @property
    def passes(self) -> list[int]:
        return [level.passes for level in reversed(self.levels)]


@dataclass(frozen=True)
class Model:
    """``golden`` or ``fixed_point``: the same stages in two arithmetics."""

    dtype: type
    # Takes a frame's pixels and which are good. Gives samples, and the function that undoes that.
    samples: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]]
    mend: Callable[[np.ndarray, np.ndarray], np.ndarray]
    normalise_target: Callable[[np.ndarray, np.ndarray, Settings], tuple[np.ndarray, Scale]]
    normalise_reference: Callable[[np.ndarray, np.ndarray, Settings], np.ndarray]
    restore: Callable[[np.ndarray, Scale, Settings], np.ndarray]
    align: Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Settings], tuple[int, int]]
    views: Callable[[Job, Settings], tuple[list[Job], Merge]]
    blend: Blend
    follow: Callable[..., Any]  # golden.sighting.Sighting, which is the host's work in every engine
    stages: Mapping[Stage, Callable[[Sequence[Layer], Step, Settings], None]]

    def layers(self, job: Job) -> list[Layer]:
        layers = [Layer.empty(level, self.dtype) for level in job.levels]
        finest = layers[0]
        inside(finest.value)[:], inside(finest.guide)[:] = job.value, job.guide
        inside(finest.flags)[:] = job.flags
        for layer, priors in zip(layers, job.priors or (), strict=False):
            layer.priors = priors
        return layers

    def fill(self, job: Job, settings: Settings, key: int, watch: Watch | None = None) -> list[Layer]:
        """The layers after the last step. ``watch`` sees them after each."""
        layers = self.layers(job)
        for step in steps(job.passes, settings, key):
            self.stages[step.stage](layers, step, settings)
            if job.matches and step == Step("inherit", 0):
                recall(layers[0], job.matches)
            if watch:
                watch(step, layers)
        return layers

    def run(self, job: Job, settings: Settings, key: int, watch: Watch | None = None) -> np.ndarray:
        """The window with its hole filled."""
        return inside(self.fill(job, settings, key, watch)[0].value)


def run_keys(seed: int, settings: Settings) -> list[int]:
    return [first_key(seed, run) for run in range(settings.runs)]
