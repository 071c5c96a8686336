"""Every choice that changes a fill, and the presets.

Intensities are in *units*: each window is scaled so that most of its known pixels span 128 of them.
Costs are in units too, as the mean difference between two patches.
"""

import math
from dataclasses import asdict, dataclass, field, fields, replace
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, get_origin

from prism.common.errors import PrismError

HARDWARE_ENGINES = ("rtl", "board")
ENGINES = ("golden", "fixed", *HARDWARE_ENGINES)

HOST_STEPS = (
    "weigh_reference", "register_locally", "erase_ghosts", "subtract_trend", "views",
    "kriging", "level_lines", "sharpen",
)  # fmt: skip


# Stored plans and bitstreams name their settings, but for these while they have their defaults.
VIDEO_SETTINGS = ("video_share", "follow_motion")


def _within(default: Any, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """One way to correct a frame. The defaults are the ``realtime`` preset; docs/algorithm.md has more."""

    # The window
    margin: int = _within(40, 8, 256)
    align_reach: int = _within(4, 0, 4)

    # The schedule
    passes: tuple[int, ...] = _within((8, 6, 4), 1, 63)
    sweeps: int = _within(8, 1, 255)
    start_sweeps: int = _within(32, 1, 255)
    radii: tuple[int, ...] = _within((16, 4, 1), 1, 127)
    runs: int = _within(1, 1, 64)

    # The cost of a match
    reference_weight: float = _within(0.4, 0, 1)
    estimate_shift: int = _within(2, 0, 4)
    target_demean: float = _within(0.5, 0, 1)
    reference_demean: float = _within(0.75, 0, 1)
    proximity: float = _within(7.0, 0, 32)
    regularity: float = _within(0.0, 0, 32)
    texture: float = _within(0.0, 0, 32)
    neighbourhood: float = _within(0.0, 0, 32)
    structure: float = _within(0.0, 0, 32)

    # The priors
    spatial_prior: bool = False
    edge_prior: bool = False
    texture_prior: bool = False

    # The host's work before and after the engine's
    weigh_reference: bool = False
    register_locally: bool = False
    erase_ghosts: bool = False
    subtract_trend: bool = False
    views: int = _within(1, 1, 8)
    kriging: float = _within(0.0, 0, 1)
    level_lines: bool = False
    sharpen: float = _within(0.0, 0, 4)

    # Voting and relaxation
    transfer: float = _within(0.6, 0, 1)
    edge_knee: float = _within(2.5, 0.5, 1000)
    overrelax: float = _within(1.7, 0.5, 1.95)

    # Video, when frames are corrected as a sequence
    video_share: float = _within(0.5, 0.05, 1)
    follow_motion: bool = False

    # The paper's own search and vote, in place of ours
    as_published: bool = False
    mask_estimates: bool = True
    rectify: bool = True

    # Word lengths
    value_bits: int = _within(17, 10, 17)
    fraction_bits: int = _within(2, 0, 4)
    guide_bits: int = _within(8, 3, 8)
    match_bits: int = _within(6, 2, 8)
    slope_bits: int = _within(7, 3, 8)
    weight_bits: int = _within(6, 2, 6)

    # What the hardware holds
    window_blocks: int = _within(1024, 32, 1024)
    cluster_side: int = _within(160, 16, 160)
    relax_lanes: int = _within(8, 4, 8)

    def __post_init__(self) -> None:
        for item in fields(self):
            value = _checked(item.name, getattr(self, item.name), item.type, item.metadata.get("range"))
            object.__setattr__(self, item.name, value)
        if self.relax_lanes not in (4, 8):
            raise PrismError(f"relax_lanes must be 4 or 8, not {self.relax_lanes}")
        if self.match_bits > self.guide_bits:
            raise PrismError(f"match_bits ({self.match_bits}) cannot exceed guide_bits ({self.guide_bits})")
        if self.value_bits - self.fraction_bits < 10:
            raise PrismError(f"value_bits ({self.value_bits}) must exceed fraction_bits by at least 10")

    @property
    def has_priors(self) -> bool:
        return self.spatial_prior or self.edge_prior or self.texture_prior

    @property
    def needs_host(self) -> bool:
        return self.has_priors or any(getattr(self, name) != getattr(Settings, name) for name in HOST_STEPS)

    def stored(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in asdict(self).items()
            if name not in VIDEO_SETTINGS or value != getattr(Settings, name)
        }

    def changed(self, /, **changes: Any) -> "Settings":
        """A copy with some settings replaced."""
        names = [item.name for item in fields(self)]
        for name in changes:
            if name not in names:
                guess = "".join(
                    f"; did you mean {match}?" for match in get_close_matches(name.lower(), names, 1)
                )
                raise PrismError(f"there is no setting {name!r}{guess}")
        return replace(self, **changes)


def _checked(name: str, value: Any, kind: Any, bounds: Any) -> Any:
    if get_origin(kind) is tuple:
        if not isinstance(value, list | tuple) or not 1 <= len(value) <= 6:
            raise PrismError(f"{name} must be a list of 1 to 6 whole numbers, not {value!r}")
        return tuple(_checked(name, item, int, bounds) for item in value)
    if kind is bool:
        if not isinstance(value, bool):
            raise PrismError(f"{name} must be true or false, not {value!r}")
        return value
    number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if not (number and math.isfinite(value) and bounds[0] <= value <= bounds[1]):
        noun = "a whole number" if kind is int else "a number"
        raise PrismError(f"{name} must be {noun} from {bounds[0]} to {bounds[1]}, not {value!r}")
    return kind(value)


BEST = Settings(
    sweeps=12,
    proximity=4.0,
    texture=1.0,
    structure=8.0,
    edge_prior=True,
    texture_prior=True,
    weigh_reference=True,
    register_locally=True,
    erase_ghosts=True,
    subtract_trend=True,
    views=5,
    kriging=0.4,
    level_lines=True,
    sharpen=2.4,
    video_share=1.0,
    follow_motion=True,
)
# Section 4.1 gives the five levels and the weights. The margin leaves a patch's width on the coarsest level.
PAPER = Settings(
    as_published=True,
    margin=112,
    align_reach=0,
    passes=(8, 8, 6, 4, 3),
    reference_weight=0.5,
    regularity=10.0,
    texture=20.0,
    proximity=1.0,
    neighbourhood=5.0,
    spatial_prior=True,
    edge_prior=True,
    texture_prior=True,
    video_share=1.0,
)
PRESETS = {"best": BEST, "realtime": Settings(), "paper": PAPER}
DEFAULT_PRESET = "best"
