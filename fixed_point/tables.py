"""The priors as the tables that the host gives to the engine."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prism.common.constants import LABEL_SAMPLES, LABELS, LATTICE_VECTORS, LINES
from prism.common.model import Job, Merge
from prism.common.settings import Settings
from prism.fixed_point.formats import NEARNESS_BITS, NORMAL_BITS, NORMAL_FRACTION, PENALTY_BITS, formats
from prism.golden import model as golden
from prism.golden.guidance import Guidance

# The columns of ``Tables.sites`` and of ``Tables.sources``.
FIRST, FIRST_PENALTY, SECOND, SECOND_PENALTY, DEPTH, LINE = range(6)
LABEL, DOUBT = range(2)


class Tables(NamedTuple):
    sites: np.ndarray  # for each site: its two likeliest labels, 4 × (1 − nearness), and its line
    sources: np.ndarray  # for every second row and column: the label, and −log Pr of it
    samples: np.ndarray  # as in ``Guidance``
    lattice: np.ndarray
    normals: np.ndarray


def _table(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.rint(values), np.int32)


def _word(values: np.ndarray, bits: int) -> np.ndarray:
    return _table(np.clip(values, -(1 << bits - 1), (1 << bits - 1) - 1))


NO_TABLES = Tables(
    *(_table(np.zeros(shape)) for shape in [(0, 0, 6), (0, 0, 2), (LABELS, LABEL_SAMPLES, 2)]),
    *(_table(np.zeros((rows, 2))) for rows in (LATTICE_VECTORS, LINES)),
)


def views(job: Job, settings: Settings) -> tuple[list[Job], Merge]:
    """The host studies the window in floating point, once, and rounds what it gives to the engine."""
    f = formats(settings)
    unit, guide_step = 2.0**f.value_fraction, 2.0 ** (f.guide_shift - f.value_fraction)
    value, guide = job.value.astype(np.float32) / unit, job.guide.astype(np.float32) * guide_step
    exact, merge = golden.views(replace(job, value=value, guide=guide), settings)
    jobs = [
        replace(
            view,
            value=_word(view.value * unit, f.value_bits),
            guide=_word(view.guide / guide_step, f.guide_bits),
            priors=view.priors and [quantise(level) for level in view.priors],
        )
        for view in exact
    ]
    return jobs, lambda windows: _word(
        merge([each.astype(np.float32) / unit for each in windows]) * unit, f.value_bits
    )


def quantise(guidance: Guidance) -> Tables:
    most, largest_normal = (1 << PENALTY_BITS) - 1, (1 << NORMAL_BITS - 1) - 1
    others, likeliest = guidance.penalty.copy(), []
    for _ in range(2):
        label = others.argmin(-1, keepdims=True)
        likeliest += [label[..., 0], np.minimum(np.take_along_axis(others, label, -1)[..., 0], most)]
        np.put_along_axis(others, label, np.inf, -1)
    depth = np.minimum((1 - guidance.nearness) * (1 << NEARNESS_BITS), (1 << NEARNESS_BITS) - 1)
    return Tables(
        sites=_table(np.stack([*likeliest, depth, guidance.line], -1)),
        sources=_table(np.dstack([guidance.labels[::2, ::2], np.minimum(guidance.doubt[::2, ::2], most)])),
        samples=_table(guidance.samples),
        lattice=_table(guidance.lattice),
        normals=_table(np.clip(guidance.normals * 2**NORMAL_FRACTION, -largest_normal, largest_normal)),
    )
