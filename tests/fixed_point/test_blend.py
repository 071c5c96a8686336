import numpy as np
import pytest

from prism.common.constants import WITNESSES
from prism.common.model import Picture, Scale
from prism.common.settings import Settings
from prism.common.witnesses import pixels_of, witnesses
from prism.fixed_point import blend as fixed
from prism.fixed_point.formats import HISTORY_FRACTION
from prism.golden import blend as golden

HOLE = np.pad(np.ones((21, 26), bool), 19)


@pytest.mark.parametrize("seed", range(6))
def test_integers_are_within_a_few_fractions_of_floating_point_where_both_hold_alike(seed):
    random = np.random.default_rng(seed)
    target, guide = random.integers(3000, 5000, HOLE.shape), random.integers(-100, 100, HOLE.shape)
    last = Picture(target * 1.0, guide, random.integers(0, 5, HOLE.shape))
    change = 300 + random.normal(0, 10, HOLE.shape) + HOLE * random.normal(0, 120, HOLE.shape)
    guide_change = HOLE * random.integers(-20, 20, HOLE.shape) * (random.random(HOLE.shape) < 0.3)
    now = Picture((target + change).astype(np.uint16), guide + guide_change, np.zeros_like(guide))
    arguments = HOLE, pixels_of(witnesses(HOLE, ~HOLE)), Scale(4000, 1900, 3400, 5200), Settings()
    integers = fixed.blend(now, last, *arguments)
    floats = golden.blend(now, last, *arguments)
    alike = integers.halvings == floats.halvings
    assert alike.mean() > 0.995 and set(integers.halvings[HOLE]) == {0, 1, 2, 3, 4}
    assert np.abs(integers.target - floats.target)[alike].max() <= 2.0**-HISTORY_FRACTION
    np.testing.assert_array_equal(integers.guide[alike], floats.guide[alike])


def test_witnesses_are_good_tiles_on_every_side_of_the_hole():
    known = ~HOLE
    known[:, :12] = False
    rows, columns = pixels_of(witnesses(HOLE, known))
    assert rows.shape == (WITNESSES, 16) and known[rows, columns].all()
    assert rows.min() < 19 and rows.max() >= 40 and columns.min() < 19 and columns.max() >= 45
    assert witnesses(HOLE, known & (np.indices(HOLE.shape)[0] % 4 > 0)).size == 0
