"""The options of `prism correct` that put a learned model in place of PRISM."""

import argparse
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from prism import models
from prism.common import extras
from prism.common.errors import PrismError
from prism.learned.catalogue import TIR_FILL

_PRISMS_OWN = (
    "plan",
    "preset",
    "settings",
    "seed",
    "engine",
    "explain",
    "temporal",
    "confidence",
    "reference_confidence",
)


def add_model(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a learned model in place of PRISM").add_argument
    add("--model", choices=[TIR_FILL], type=str.lower, help="fills each band from its own pixels alone")
    add("--weights", type=Path, metavar="FILE", help="from `prism train`, in place of the shipped ones")
    parser.set_defaults(default_of=parser.get_default)


def check_model(arguments: argparse.Namespace) -> None:
    if not arguments.model:
        if arguments.weights:
            raise PrismError(f"--weights needs --model {TIR_FILL}")
        return
    for name in _PRISMS_OWN:
        if getattr(arguments, name, None) != arguments.default_of(name):
            raise PrismError(f"--{name.replace('_', '-')} is for PRISM, so it does not go with --model")
    extras.require("learned", arguments.model)


def learned_corrector(
    arguments: argparse.Namespace,
    masks: tuple[np.ndarray, np.ndarray | None],
    progress: Callable[[int, int], None] | None,
) -> Any:
    """The chosen model's stand-in for a ``prism.Corrector``, or None."""
    if not arguments.model:
        return None
    from prism.tir_fill import TirFillCorrector

    corrector = TirFillCorrector(models.load(TIR_FILL, 1, arguments.weights), *masks, progress)
    if arguments.reference and not arguments.reference_out:
        logging.getLogger("prism").info("TIR-Fill sees one band, so %s is not used", arguments.reference)
    return corrector
