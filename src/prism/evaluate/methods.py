"""The rows of a benchmark: each is a named way to fill a case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

import prism
from prism import models
from prism.common import extras
from prism.common.ablations import HUANG
from prism.common.settings import Settings
from prism.evaluate import rivals
from prism.evaluate.cases import Case, CaseFiles
from prism.evaluate.references import USELESS, useless_reference
from prism.evaluate.scene import dual_band_scene
from prism.learned.catalogue import TIR_FILL

# The kinds of row.
OURS, LIBRARY, READING, ABLATION, REFERENCE = "prism", "library", "reading", "ablation", "reference"

BIHARMONIC = "scikit-image biharmonic"  # the yardstick of time
NO_REFERENCE = "no reference"
HUANG_NAME = "Huang (our reading)"
TIR_FILL_NAME = "TIR-Fill (our small one)"
SLOW = "slow; runs with --slow-rivals"

ALWAYS_ABSENT = {
    "LPIPS": "slow; runs with --perceptual",
    "FID": "slow; runs with --perceptual",
    "PEIPNet, ZITS++": "trained networks, whose code and weights are not part of this package",
}

Fill = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Method:
    name: str
    kind: str
    prepare: Callable[[Case], Fill]  # does what need not be repeated for each frame, and is timed apart
    settings: Settings | None = None


def prism_method(
    name: str,
    kind: str,
    settings: Settings,
    engine: str | None,
    seed: int,
    reference: Callable[[Case], np.ndarray | None] = lambda case: case.reference,
) -> Method:
    def prepare(case: Case) -> Fill:
        corrector = prism.Corrector(case.mask, preset=settings, engine=engine, seed=seed)
        return partial(corrector, case.damaged, reference(case))

    return Method(name, kind, prepare, settings)


def rival_method(name: str, kind: str, rival: rivals.Rival) -> Method:
    return Method(name, kind, lambda case: partial(rival, case.damaged, case.mask, case.reference))


def rival_methods(*, slow: bool, eight_bit: bool, seed: int = 0) -> tuple[list[Method], dict[str, str]]:
    """The rivals that can run, and for each of the others the reason why not."""
    methods = [
        rival_method("OpenCV Telea", LIBRARY, rivals.telea),
        rival_method("OpenCV Navier-Stokes", LIBRARY, rivals.navier_stokes),
        rival_method(BIHARMONIC, LIBRARY, rivals.biharmonic),
    ]
    absent = {}
    for name, rival, installed, package in (
        ("OpenCV FSR fast", rivals.fsr, hasattr(cv2, "xphoto"), "opencv-contrib-python-headless"),
        ("PyPatchMatch 7×7", rivals.pypatchmatch, find_spec("patchmatch"), "pypatchmatch"),
    ):
        if not eight_bit:
            absent[name] = "takes 8-bit frames only"
        elif not installed:
            absent[name] = f"needs the package {package}, and --slow-rivals"
        elif not slow:
            absent[name] = SLOW
        else:
            methods.append(rival_method(name, LIBRARY, rival))
    methods.append(rival_method("DSL (our reading)", READING, rivals.dsl))
    methods.append(rival_method("DIP (our reading)", READING, rivals.dip))
    if slow:
        methods.append(prism_method(HUANG_NAME, READING, HUANG, "golden", seed, lambda case: None))
    else:
        absent[HUANG_NAME] = SLOW
    return methods, absent


def learned_methods(weights: Path | None) -> tuple[list[Method], dict[str, str]]:
    """TIR-Fill with the shipped weights and with any of the user's, or else the reason why not."""
    if not (weights or extras.installed("learned")):
        return [], {TIR_FILL_NAME: f"needs the learned extra: {extras.install_command('learned')}"}

    def method(name: str, path: Path | None) -> Method:
        network = models.load(TIR_FILL, 1, path)
        from prism.tir_fill import TirFillCorrector

        return Method(name, READING, lambda case: partial(TirFillCorrector(network, case.mask), case.damaged))

    own = [method(f"TIR-Fill ({weights.name})", weights)] if weights else []
    return [method(TIR_FILL_NAME, None), *own], {}


def reference_methods(
    files: Sequence[CaseFiles], settings: Settings, engine: str | None, seed: int
) -> list[Method]:
    """The same repair with no reference, and with each kind of useless one."""
    places = {(entry.set, entry.name): place for place, entry in enumerate(files)}

    def other(case: Case) -> Case:
        if len(files) == 1:
            return dual_band_scene(seed)
        return files[places[case.set, case.name] - len(files) // 2].load(seed)

    def replaced(kind: str, case: Case) -> np.ndarray:
        return useless_reference(kind, case, partial(other, case), seed)

    return [
        prism_method(NO_REFERENCE, REFERENCE, settings, engine, seed, lambda case: None),
        *(prism_method(kind, REFERENCE, settings, engine, seed, partial(replaced, kind)) for kind in USELESS),
    ]
