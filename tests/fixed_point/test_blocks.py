import numba
import numpy as np
import pytest

from prism.fixed_point.blocks import block, store, total


@pytest.mark.parametrize("dtype", [np.int16, np.int32])
def test_blocks_do_what_arrays_do(dtype):
    @numba.njit
    def blend(plane, square):
        one, other = block(plane, 3, 9, 5), block(plane, 7, 2, 5)
        lanes = (max(one * other, -900) >> 2) + (abs(min(one, other) - 7) << 3)
        store(square, lanes)
        return total(lanes)

    plane, square = np.random.default_rng(0).integers(-128, 128, (12, 17), dtype), np.empty((8, 8), dtype)
    one, other = (np.pad(part, [(0, 3), (0, 0)]) for part in (plane[3:8, 9:], plane[7:, 2:10]))
    expected = (np.maximum(one * other, -900) >> 2) + (abs(np.minimum(one, other) - 7) << 3)
    assert blend(plane, square) == expected.sum() > 2**15
    assert np.array_equal(square, expected)


def test_a_plane_with_gaps_is_refused():
    with pytest.raises(numba.TypingError):
        numba.njit(lambda plane: total(block(plane, 0, 0, 8)))(np.zeros((16, 16), np.int16)[:, ::2])
