"""How well the expected errors rank and size the real ones, and the fit behind ``golden.confidence``."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

import prism
from prism.common.frame import Band
from prism.common.plan import make_plan
from prism.common.settings import Settings
from prism.evaluate.cases import Case
from prism.evaluate.scores import peak
from prism.evaluate.tables import number
from prism.golden.confidence import POWERS, expected_error, neighbour_spreads, signs

SAMPLES = 600  # pixels of each case, so that a large cluster counts no more than a small one
SCATTERED = 0.003


class Merit(NamedTuple):
    ratio: float  # the RMS error of the least confident tenth of the pixels, over that of the most confident
    size: float  # the RMS of each error over the one expected, which should be 1


def merit(expected: np.ndarray, errors: np.ndarray) -> Merit:
    """Either is NaN where an exact fill leaves it undefined."""
    ranked, tenth = errors[np.argsort(expected, kind="stable")], -(-len(errors) // 10)
    best, worst = _rms(ranked[:tenth]), _rms(ranked[-tenth:])
    return Merit(worst / best if best else np.nan, _rms(errors[expected > 0] / expected[expected > 0]))


class Tally:
    """Gathers the repaired pixels of many frames, each in its own full scale."""

    def __init__(self) -> None:
        self._frames: list[np.ndarray] = []

    def add(self, case: Case, estimate: prism.Estimate) -> None:
        errors = estimate.frame[case.mask].astype(float) - case.truth[case.mask]
        self._frames.append(np.array([estimate.error[case.mask], errors]) / peak(case.truth))

    def add_fill(self, case: Case, fill: np.ndarray, settings: Settings) -> None:
        """For a frame that was repaired alone, whose expected error follows from the fill."""
        band = Band(fill, make_plan(case.mask, settings))
        other = Band(case.reference, make_plan(np.zeros_like(case.mask), settings))
        self.add(case, prism.Estimate(fill, expected_error(band, other, {})))

    def summary(self) -> dict[str, float | None]:
        pooled = merit(*np.hstack(self._frames))
        ratios = [ratio for frame in self._frames if np.isfinite(ratio := merit(*frame).ratio)]
        figures = {
            "ratio": pooled.ratio,
            "ratio_in_a_frame": np.median(ratios or np.nan),
            "size": pooled.size,
        }
        return {name: float(value) if np.isfinite(value) else None for name, value in figures.items()}


def described(summary: dict[str, float | None]) -> str:
    return (
        "Confidence: the least confident tenth of the pixels errs {ratio} times as much as the most "
        "confident, and {ratio_in_a_frame} times within the median frame. "
        "Errors are {size} times the size expected."
    ).format(**{name: number(value) for name, value in summary.items()})


def fit(cases: Iterable[Case], seed: int = 0) -> tuple[dict[str, float], float]:
    """``POWERS`` and ``SMALL_DEFECT_FACTOR``, from both presets, with a reference four times in five."""
    random, rows, errors, small = np.random.default_rng(seed), [], [], []
    for index, case in enumerate(cases):
        mask, settings = case.mask | (random.random(case.mask.shape) < SCATTERED), Settings()
        other = Band(case.reference, make_plan(np.zeros_like(mask), settings)) if index % 5 else None
        preset = "best" if index % 3 else "realtime"
        fill = prism.correct(case.truth, mask, other and other.frame, preset=preset)
        band, error = Band(fill, make_plan(mask, settings)), np.abs(fill.astype(float) - case.truth)
        small += [(error[places].sum(), spread.sum()) for places, spread in neighbour_spreads(band)]
        for cluster in band.plan.clusters:
            logarithms, gain = signs(cluster, band, other, cluster.hole)
            chosen = random.choice(len(logarithms), SAMPLES)
            rows.append(logarithms[chosen])
            errors.append(gain * error[cluster.window][cluster.hole][chosen])
    table, error = np.concatenate(rows).astype(float), np.concatenate(errors)

    def laplace(powers: np.ndarray) -> tuple[float, np.ndarray]:
        """Its likelihood heeds a rare wild error less than a Gaussian's would."""
        over = error * np.exp(-table @ powers)
        return (table @ powers + over).mean(), (1 - over) @ table / len(error)

    roughnesses = {"type": "eq", "fun": lambda powers: powers[1:6].sum() - 1}
    powers = minimize(laplace, np.eye(len(POWERS))[2], jac=True, constraints=roughnesses).x
    mean_to_rms = _rms(error * np.exp(-table @ powers))
    powers[0] += np.log(mean_to_rms)
    factor = mean_to_rms * np.divide(*np.sum(small, 0))
    return dict(zip(POWERS, powers.round(2).tolist(), strict=True)), round(float(factor), 2)


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2))) if values.size else np.nan
