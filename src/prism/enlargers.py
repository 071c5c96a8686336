"""From the name of a way to enlarge, or a file of weights, to the function that does it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prism import models
from prism.common import extras
from prism.common.errors import PrismError
from prism.learned import enlarging
from prism.learned.catalogue import ENLARGERS
from prism.learned.upsamplers import FILTERS

METHODS = (*FILTERS, *ENLARGERS)
DEFAULTS = {2: "rlka", 4: "rlka"}  # for each scale, what measures best; see docs/learned.md


class Enlargement(NamedTuple):
    method: str
    scale: int
    apply: Callable[..., np.ndarray]  # takes a finite frame, and may take a callback for progress


def choose(method: str | None, scale: int | None, weights: Path | None = None) -> Enlargement:
    """What is left open follows from the weights, if there are any, or else is the default."""
    if weights:
        extras.require("learned", "--weights")
        from prism.files.weights import read_weights

        design = read_weights(weights).design
        if design.model not in ENLARGERS or method in FILTERS:
            raise PrismError(f"{weights}: holds a {design}, not {method or 'an enlarger'}")
        method, scale = method or design.model, scale or design.scale
    scale = scale or 2
    method = method or DEFAULTS[scale]
    if method in FILTERS:
        return Enlargement(method, scale, partial(enlarging.by_filter, method, scale))
    extras.require("learned", f"{method}, unlike --method lanczos,")
    return Enlargement(method, scale, partial(enlarging.by_network, models.load(method, scale, weights)))
