"""``correct`` and ``Corrector``."""

from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prism import engines
from prism.arrays import as_frame, as_mask
from prism.common.errors import PrismError
from prism.common.frame import Band, mended
from prism.common.model import Model, run_keys
from prism.common.plan import Plan, make_plan
from prism.common.sequence import Pasts
from prism.common.settings import DEFAULT_PRESET, ENGINES, HARDWARE_ENGINES, PRESETS, Settings
from prism.engines import Progress, model_of


class Estimate(NamedTuple):
    """A repaired frame, and the root mean square error to expect of each pixel.

    That is in the frame's own units, as floats, and zero at every good pixel.
    """

    frame: np.ndarray
    error: np.ndarray


def correct(
    target: ArrayLike,
    mask: ArrayLike,
    reference: ArrayLike | None = None,
    *,
    reference_mask: ArrayLike | None = None,
    preset: str | Settings = DEFAULT_PRESET,
    engine: str | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Repair the defective pixels of one frame, guided by the other band if there is one.

    Parameters
    ----------
    target : (H, W) array
        Integers or floats, of any bit depth and on any scale. NaN and infinity count as defects.
    mask : (H, W) array
        Nonzero where a pixel of the target is defective. The values under it are never used.
    reference : (H, W) array, optional
        The other band, in register to within four pixels. Its type and scale are its own.
    reference_mask : (H, W) array, optional
        Nonzero where a pixel of the reference is defective.
    preset : {"best", "realtime", "paper"} or Settings
    engine : {"fixed", "golden", "rtl"}, optional
        Integers, floating point, or the simulated Verilog, which equals ``fixed``.
        The default is ``fixed``, or ``golden`` for the ``paper`` preset.
    seed : int
        From 0 to 2³² − 1. The same seed gives the same result.

    Returns
    -------
    A new array of the target's shape and dtype, with every good pixel as it came.

    Raises
    ------
    PrismError
        A ``ValueError`` that names what is wrong with the input.

    Examples
    --------
    >>> frame = np.full((64, 64), 2100, np.uint16)
    >>> frame[20:40, 20:40] = 0
    >>> int(correct(frame, frame == 0).min())
    2100

    References
    ----------
    PRISM: Feature-Guided Hierarchical Inpainting for Dual-Band Infrared Defective Pixel Clusters.
    doi:10.3390/s26175417
    """
    return Corrector(mask, reference_mask, preset=preset, engine=engine, seed=seed)(target, reference)


class Corrector:
    """Corrects the frames of one detector, whose masks it plans once. It pickles, and threads may share it.

    The parameters are those of ``correct``, and four more. ``progress(done, total)`` is called as a frame
    advances. With the ``rtl`` engine, waveforms are written into the folder ``waves``, and ``cycles`` holds
    the simulated clock cycles of the last frame. ``engine="board"`` uses an FPGA on the serial ``port``.

    With ``temporal`` the frames are a sequence, and must come in order. The fill of a still scene then holds
    steady, and with ``best`` what the detector measured is carried into a cluster as the camera moves.
    """

    def __init__(
        self,
        mask: ArrayLike,
        reference_mask: ArrayLike | None = None,
        *,
        preset: str | Settings = DEFAULT_PRESET,
        engine: str | None = None,
        seed: int = 0,
        temporal: bool = False,
        progress: Progress | None = None,
        waves: str | PathLike[str] | None = None,
        port: str | None = None,
    ) -> None:
        self.settings = _settings(preset)
        self.engine = _engine(engine, self.settings)
        if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
            raise PrismError(f"the seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}")
        if waves is not None and self.engine != "rtl":
            raise PrismError(f"waveforms come from the rtl engine, not from {self.engine}")
        if (port is None) == (self.engine == "board"):
            raise PrismError("the board engine needs a serial port, and no other engine takes one")
        if temporal and self.engine in HARDWARE_ENGINES:
            _check_temporal_hardware(self.engine, self.settings)
        self.temporal: bool = bool(temporal)
        self._history: tuple[object, Any] | None = None
        self.seed: int = int(seed)
        self.progress: Progress | None = progress
        self.port: str | None = port
        self.waves: Path | None = None if waves is None else Path(waves)
        self.cycles: int | None = None
        dead = as_mask(mask, "mask")
        other = np.zeros_like(dead)
        if reference_mask is not None:
            other = as_mask(reference_mask, "reference mask", dead.shape)
        self._plans: dict[str, Plan] = {
            name: self._plan(each, name) for name, each in (("target", dead), ("reference", other))
        }

    def __call__(self, target: ArrayLike, reference: ArrayLike | None = None) -> np.ndarray:
        """The target, repaired."""
        return self._repair(target, reference, both=False)[0].frame

    def pair(self, target: ArrayLike, reference: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Both bands repaired, each guided by the other."""
        first, second = self._repair(target, reference, both=True)
        return first.frame, second.frame

    def with_confidence(self, target: ArrayLike, reference: ArrayLike | None = None) -> Estimate:
        """The target, repaired, and the error to expect of each pixel."""
        return self._estimate(self._repair(target, reference, both=False), 0)

    def pair_with_confidence(self, target: ArrayLike, reference: ArrayLike) -> tuple[Estimate, Estimate]:
        """The same for both bands."""
        bands = self._repair(target, reference, both=True)
        return self._estimate(bands, 0), self._estimate(bands, 1)

    def reset(self) -> None:
        """Forget the frames so far, so that the next starts a new sequence."""
        self._history = None

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"progress": None}  # a callback belongs to its own process

    def _repair(self, target: ArrayLike, reference: ArrayLike | None, both: bool) -> list[Band]:
        if both and reference is None:
            raise PrismError("a pair needs a reference frame")
        given = {"target": target} if reference is None else {"target": target, "reference": reference}
        frames = [as_frame(frame, name, self._plans[name].dead.shape) for name, frame in given.items()]
        # A history says nothing about frames of another kind.
        kind = (both, [frame.dtype for frame in frames])
        history = self._history[1] if self._history and self._history[0] == kind else None
        if self.engine == "rtl" and self._core_takes(frames):
            plans = tuple(self._plans[name] for name in given)
            repaired, history = self._repair_in_core(plans, frames, both, history)
            bands = list(map(Band, repaired, plans))
        else:
            model = model_of(self.engine)
            bands = [self._band(frame, name, model) for name, frame in zip(given, frames, strict=True)]
            history = self._fill(engines.work(bands, both), model, history or {})
        self._history = (kind, history) if self.temporal else None
        pairs = zip(bands, frames, strict=True)
        return [Band(band.frame.astype(frame.dtype, copy=False), band.plan) for band, frame in pairs]

    def _estimate(self, bands: list[Band], number: int) -> Estimate:
        from prism.golden.confidence import expected_error  # SciPy is slow to import

        pasts = self._history[1] if self._history and self.settings.follow_motion else {}
        carried = {name: past.carried_error for (band, name), past in pasts.items() if band == number}
        other = bands[1 - number] if len(bands) == 2 else None
        return Estimate(bands[number].frame, expected_error(bands[number], other, carried))

    def _core_takes(self, frames: list[np.ndarray]) -> bool:
        from prism.sim import video

        takes = video.takes(frames, self.settings, self.temporal)
        if self.temporal and not takes:
            raise PrismError(
                "a sequence in the rtl engine needs frames that the video core takes: "
                "whole counts of up to 16 bits, 8 to 2048 pixels a side"
            )
        return takes

    def _repair_in_core(
        self, plans: tuple[Plan, ...], frames: list[np.ndarray], both: bool, history: Any
    ) -> tuple[list[np.ndarray], Any]:
        from prism.hdl.host.plan_file import CorePlan
        from prism.sim import video

        plan = CorePlan(plans, self.settings, self.seed, both, self.temporal)
        repaired, self.cycles, history = video.repair(plan, frames, self.progress, self.waves, history)
        return repaired, history

    def _fill(self, work: engines.Work, model: Model, pasts: Pasts) -> Pasts:
        run = engines.Run(model, self.settings, run_keys(self.seed, self.settings), self.progress)
        if self.temporal:
            return run.in_sequence(work, pasts)
        if self.engine in HARDWARE_ENGINES:
            self.cycles = run.in_hardware(work, self.port, self.waves)
        else:
            run.alone(work)
        return {}

    def _band(self, frame: np.ndarray, name: str, model: Model) -> Band:
        plan = self._plans[name]
        if frame.dtype.kind == "f":
            finite = np.isfinite(frame)
            if not (finite.all() or plan.dead[~finite].all()):
                plan = self._plan(plan.dead | ~finite, name)
        return mended(frame, plan, model)

    def _plan(self, dead: np.ndarray, name: str) -> Plan:
        if dead.all():
            raise PrismError(f"every pixel of the {name} is defective, so there is nothing to copy from")
        return make_plan(dead, self.settings)


def _settings(preset: str | Settings) -> Settings:
    if isinstance(preset, Settings):
        return preset
    if not isinstance(preset, str) or preset not in PRESETS:
        raise PrismError(f"there is no preset {preset!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[preset]


def _engine(engine: str | None, settings: Settings) -> str:
    if engine is None:
        return "golden" if settings.as_published else "fixed"
    if engine not in ENGINES:
        raise PrismError(f"there is no engine {engine!r}; choose from {', '.join(ENGINES)}")
    if settings.as_published and engine != "golden":
        raise PrismError(f"the paper's own method runs on the golden engine only, not on {engine}")
    if engine == "rtl":
        from prism.sim import require

        require()
    return engine


def _check_temporal_hardware(engine: str, settings: Settings) -> None:
    from prism.hdl.host.video import runs_alone

    if engine == "board" or not runs_alone(settings, temporal=True):
        raise PrismError(
            "in hardware only the video core keeps a history; "
            "use the rtl engine with the realtime preset, or the fixed engine"
        )
