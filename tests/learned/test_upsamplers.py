import numpy as np
import pytest
from PIL import Image

from prism.learned import enlarging, upsamplers
from prism.learned.upsamplers import FILTERS, ZERO_INSERTION

RANDOM = np.random.default_rng(0).normal(size=(13, 18))


@pytest.mark.parametrize("scale", [2, 4])
@pytest.mark.parametrize("name", ZERO_INSERTION)
def test_every_sample_survives_zero_insertion(name, scale):
    enlarged = upsamplers.upsample(name, scale, RANDOM)
    assert enlarged.shape == (13 * scale, 18 * scale)
    np.testing.assert_array_equal(enlarged[::scale, ::scale], RANDOM)
    counts = np.random.default_rng(1).integers(2**40, size=(9, 7))
    np.testing.assert_array_equal(enlarging.by_filter(name, scale, counts)[::scale, ::scale], counts)


@pytest.mark.parametrize("name", ZERO_INSERTION)
def test_a_plane_stays_a_plane(name):
    rows, columns = np.mgrid[:20, :24]
    plane = 3.0 * rows - 2.0 * columns + 7
    np.testing.assert_allclose(ZERO_INSERTION[name](plane[::2, ::2])[2:-3, 2:-3], plane[2:-3, 2:-3])


def test_bilinear_and_malvar_spread_a_sample_as_their_kernels_say():
    impulse = np.zeros((5, 5))
    impulse[2, 2] = 16
    np.testing.assert_array_equal(upsamplers.bilinear(impulse)[3:6, 3:6], [[4, 8, 4], [8, 16, 8], [4, 8, 4]])
    expected = [[0, 1, 0, 1, 0], [1, 4, 6, 4, 1], [0, 6, 16, 6, 0], [1, 4, 6, 4, 1], [0, 1, 0, 1, 0]]
    np.testing.assert_array_equal(upsamplers.malvar(impulse)[2:7, 2:7], expected)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_menon_interpolates_along_a_line_where_malvar_blurs_it(turn):
    line = np.zeros((9, 9))
    line[4] = 8
    assert set(turn(upsamplers.menon(turn(line)))[8]) == {8}
    assert set(turn(upsamplers.malvar(turn(line)))[8]) == {8, 6}


@pytest.mark.parametrize("name", FILTERS)
def test_tiles_give_what_the_whole_frame_would(name, monkeypatch):
    frame = np.random.default_rng(2).integers(4000, size=(150, 131)).astype(np.float32)
    whole = enlarging.by_filter(name, 4, frame)
    monkeypatch.setattr(enlarging, "FILTER_TILE", 32)
    np.testing.assert_allclose(enlarging.by_filter(name, 4, frame), whole, atol=0.01)


def test_an_overshoot_saturates():
    step = np.repeat(np.array([[0, 65535]] * 4, np.uint16), 6, axis=1)
    row = enlarging.by_filter("lanczos", 2, step)[3]
    assert row[10] == 0 and row[13] == 65535


def test_shrinking_is_pillows_antialiased_bicubic():
    frame = np.random.default_rng(3).integers(60, 200, (41, 50), np.uint8)
    small, truth = enlarging.shrunk(frame, 4)
    assert small.dtype == np.uint8 and truth.shape == (40, 48)
    expected = Image.fromarray(truth).resize((12, 10), Image.Resampling.BICUBIC)
    np.testing.assert_allclose(small, np.asarray(expected, float), atol=1)
