import numpy as np

import prism
from prism.common.plan import WINDOW_SIDE
from prism.fixed_point.align import align
from prism.golden.align import align as exact

SETTINGS = prism.Settings()


def both(value, known, guide, seen):
    words = (value << SETTINGS.fraction_bits).astype(np.int32), known, guide.astype(np.int32), seen
    return align(*words, SETTINGS), exact(value, known, guide, seen, SETTINGS)


def test_on_small_windows_where_every_gradient_counts_the_shift_is_goldens():
    random = np.random.default_rng(0)
    for _ in range(60):
        shape = (2, *random.integers(3, 12, 2))
        (value, guide), (known, seen) = random.integers(-30, 31, shape), random.random(shape) < 0.9
        found, expected = both(value, known, guide, seen)
        assert found == expected


def test_the_largest_window_at_full_contrast_overflows_nothing():
    value = np.random.default_rng(0).choice([-100, 100], (WINDOW_SIDE, WINDOW_SIDE))
    everywhere = np.ones(value.shape, bool)
    assert both(value, everywhere, np.roll(value, (-3, 2), (0, 1)), everywhere) == ((3, -2), (3, -2))
