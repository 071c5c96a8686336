"""From frames to networks and back: scales, tiles and masks. With random weights, these hold for any."""

import numpy as np
import pytest
from skimage.restoration import inpaint_biharmonic

import prism
from prism.learned import thin_plate
from prism.learned.enlarging import by_network
from prism.learned.tiles import tiled
from prism.tir_fill import TirFillCorrector


@pytest.mark.parametrize("length", [1, 31, 48, 49, 80, 81, 200])
def test_tiles_cover_a_frame_exactly_once(length):
    frame, shares = np.random.default_rng(0).random((length, 70)), []
    result = tiled(lambda box: np.kron(frame[box], np.ones((2, 2))), frame.shape, 2, 32, 8, shares.append)
    np.testing.assert_allclose(result[1::2, ::2], frame, atol=1e-6)
    assert sum(shares) == pytest.approx(1)


def test_tiles_that_disagree_fade_into_each_other():
    result = tiled(
        lambda box: np.full((2, 2 * len(range(300)[box[1]])), box[1].start > 0), (1, 300), 2, 128, 8
    )
    assert np.ptp(result) == 1 and np.abs(np.diff(result)).max() < 0.02


@pytest.mark.parametrize("model, scale", [("rlka", 4), ("qfusionnet", 2)])
def test_tiles_of_a_convolutional_network_give_what_the_whole_frame_would(
    model, scale, random_network, scene
):
    network, frame = random_network(model, scale), scene[200:212, :260].astype(np.float32)
    whole = by_network(network, frame)
    network.tile = 64
    np.testing.assert_allclose(by_network(network, frame), whole, atol=0.02)


@pytest.mark.parametrize("model", ["rlka", "rpt-sr"])
def test_enlarging_follows_a_gain_and_a_pedestal(model, random_network, scene):
    network, frame = random_network(model, 2), scene[200:232, 100:140].astype(float)
    faint = by_network(network, 300 + 1e-9 * frame)
    np.testing.assert_allclose((faint - 300) / 1e-9, by_network(network, frame), atol=0.05)


@pytest.mark.parametrize("model", ["rlka", "fusionnet", "rpt-sr"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (20, 3)])
def test_a_flat_frame_stays_flat(model, shape, random_network):
    result = by_network(random_network(model, 2), np.full(shape, 0.25, np.float32))
    np.testing.assert_array_equal(
        result, np.full((2 * shape[0], 2 * shape[1]), 0.25, np.float32), strict=True
    )


def test_a_plate_with_no_tension_is_biharmonic(scene, monkeypatch):
    monkeypatch.setattr(thin_plate, "TENSION", 0)
    window, hole = scene[200:240, 100:150].astype(float), np.pad(np.ones((10, 20), bool), 15)
    filled = thin_plate.thin_plate(np.where(hole, np.nan, window)[None], hole)[0]
    clipped = np.clip(filled, window[~hole].min(), window[~hole].max())  # as scikit-image does
    np.testing.assert_allclose(clipped, inpaint_biharmonic(window, hole))


@pytest.fixture(scope="module")
def mask():
    """A cluster in a corner, two close together, a dead line and a lone pixel."""
    mask = np.zeros((80, 100), bool)
    mask[:12, :15] = mask[30:45, 40:60] = mask[50:60, 55:70] = mask[:, 90] = mask[70, 10] = True
    return mask


@pytest.mark.parametrize("dtype", ["uint16", ">i4", "float32"])
def test_tir_fill_keeps_good_pixels_and_never_reads_dead_ones(dtype, mask, random_network, scene):
    corrector, frame = (
        TirFillCorrector(random_network("tir-fill", 1), mask),
        scene[200:280, :100].astype(dtype),
    )
    first, second = (corrector(np.where(mask, dead, frame).astype(dtype)) for dead in (0, 60000))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(first[~mask], frame[~mask])
    assert first.dtype == frame.dtype
    assert np.abs(first[mask] - frame[mask].astype(float)).mean() < np.ptp(frame) / 4


def test_tir_fill_takes_nan_as_a_defect_and_follows_a_gain(mask, random_network, scene):
    network, frame = random_network("tir-fill", 1), scene[200:280, :100].astype(float)
    unmasked = TirFillCorrector(network, np.zeros_like(mask))(np.where(mask, np.nan, frame / 1024))
    np.testing.assert_allclose(1024 * unmasked, TirFillCorrector(network, mask)(frame), atol=0.5)


@pytest.mark.parametrize("shape", [(1, 40), (40, 1), (30, 30)])
def test_tir_fill_keeps_a_flat_frame_flat(shape, random_network):
    frame, mask = np.full(shape, 2100, np.uint16), np.zeros(shape, bool)
    mask[:20, :20] = True
    np.testing.assert_array_equal(TirFillCorrector(random_network("tir-fill", 1), mask)(frame * ~mask), frame)


def test_tir_fill_refuses_a_cluster_that_would_take_minutes():
    with pytest.raises(prism.PrismError, match="cluster of 420×420"):
        TirFillCorrector(None, np.pad(np.ones((420, 420)), 2))
