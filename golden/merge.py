"""From the fills of several views to one."""

from collections.abc import Sequence

import numpy as np

from prism.common.settings import Settings
from prism.common.threads import at_once
from prism.golden.kriging import kriging_change
from prism.golden.levelling import levelling_change
from prism.golden.priors.lines import Line
from prism.golden.priors.window import blur, continued, distance_to

RIM_SHARE, RIM_DEPTH = (
    0.5,
    2.0,
)  # kriging's further say at the rim, and the pixels over which it fades
BAND = (0.7, 2.0)  # the detail that a mean loses lies between these blurs. What is finer is mostly noise
NEARBY = 3.0  # pixels over which that loss is measured
CONTRAST_LIMIT = 16.0  # units, which sharpening approaches, so that a hot object grows no dark ring


def merged(
    fills: Sequence[np.ndarray],
    hole: np.ndarray,
    known: np.ndarray,
    lines: Sequence[Line],
    settings: Settings,
) -> np.ndarray:
    """Their mean, blended with kriging, levelled along lines, and with its contrast given back."""
    if not (settings.sharpen and len(fills) > 1):
        return _blended(fills, hole, known, lines, settings)
    window, lost = at_once(
        lambda: _blended(fills, hole, known, lines, settings), lambda: _disagreement(fills, hole)
    )
    window[hole] += CONTRAST_LIMIT * np.tanh(settings.sharpen * lost * _detail(window)[hole] / CONTRAST_LIMIT)
    return window


def _blended(
    fills: Sequence[np.ndarray],
    hole: np.ndarray,
    known: np.ndarray,
    lines: Sequence[Line],
    settings: Settings,
) -> np.ndarray:
    window = continued(np.mean(fills, axis=0), hole | known)
    if settings.kriging:
        rim = RIM_SHARE * np.exp(-distance_to(~hole)[hole] / RIM_DEPTH)
        share = settings.kriging + (1 - settings.kriging) * rim
        window[hole] += share * kriging_change(window, hole, known)
    if settings.level_lines and lines:
        window[hole] += levelling_change(window, hole, known, lines)
    return window


def _detail(plane: np.ndarray) -> np.ndarray:
    return blur(plane, BAND[0]) - blur(plane, BAND[1])


def _disagreement(fills: Sequence[np.ndarray], hole: np.ndarray) -> np.ndarray:
    """From 0 to 1 in the hole: how much of the views' detail their mean loses. A clear edge loses none."""
    details = np.array([_detail(fill) for fill in fills])
    lost, whole = (blur(energy, NEARBY)[hole] for energy in (details.var(0), (details**2).mean(0)))
    return np.sqrt(lost / (whole + 1e-6))
