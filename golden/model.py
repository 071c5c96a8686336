"""The floating-point stages, gathered for the loops in ``common``."""

from collections.abc import Sequence
from typing import Any

from prism.common.layer import Layer
from prism.common.model import Job, Merge, Model
from prism.common.schedule import Step
from prism.common.settings import Settings
from prism.golden import (
    align,
    blend,
    normalise,
    published_search,
    published_vote,
    pyramid,
    relax,
    search,
    slope,
    small_defects,
    vote,
)


def views(job: Job, settings: Settings) -> tuple[list[Job], Merge]:
    from prism.golden.views import views  # SciPy is slow to import, and realtime needs none of it

    return views(job, settings)


def follow(*arguments: Any) -> Any:
    from prism.golden.sighting import Sighting  # likewise

    return Sighting(*arguments)


def _search(layers: Sequence[Layer], step: Step, settings: Settings) -> None:
    (published_search if settings.as_published else search).search(layers, step, settings)


def _vote(layers: Sequence[Layer], step: Step, settings: Settings) -> None:
    (published_vote if settings.as_published else vote).vote(layers, step, settings)


GOLDEN = Model(
    dtype=float,
    samples=normalise.samples,
    mend=small_defects.mend,
    normalise_target=normalise.normalise_target,
    normalise_reference=normalise.normalise_reference,
    restore=normalise.restore,
    align=align.align,
    views=views,
    blend=blend.blend,
    follow=follow,
    stages={
        "halve": pyramid.halve,
        "inherit": pyramid.inherit,
        "search": _search,
        "slope": slope.slope,
        "vote": _vote,
        "relax": relax.relax,
    },
)
