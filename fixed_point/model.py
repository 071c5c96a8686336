"""The integer stages, gathered for the loops in ``common``."""

import numpy as np

from prism.common.model import Model
from prism.fixed_point import (
    align,
    blend,
    normalise,
    pyramid,
    relax,
    search,
    slope,
    small_defects,
    tables,
    vote,
)
from prism.golden.model import follow
from prism.golden.pyramid import inherit

FIXED = Model(
    dtype=np.int32,
    samples=normalise.samples,
    mend=small_defects.mend,
    normalise_target=normalise.normalise_target,
    normalise_reference=normalise.normalise_reference,
    restore=normalise.restore,
    align=align.align,
    views=tables.views,
    blend=blend.blend,
    follow=follow,
    stages={
        "halve": pyramid.halve,
        "inherit": inherit,
        "search": search.search,
        "slope": slope.slope,
        "vote": vote.vote,
        "relax": relax.relax,
    },
)
