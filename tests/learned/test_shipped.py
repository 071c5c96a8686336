"""The weights that come with the package."""

import numpy as np
import pytest

from prism import enlargers, models
from prism.evaluate.cases import load_cases
from prism.evaluate.enlargement import score_frame
from prism.evaluate.scores import score
from prism.files.weights import read_weights
from prism.learned.catalogue import ENLARGERS, FUSIONS, SCALES, Design, shipped
from prism.learned.enlarging import by_network, shrunk
from prism.tir_fill import TirFillCorrector

DESIGNS = [(model, scale) for model, scales in SCALES.items() for scale in scales]


def gain(frame, model, scale):
    scores = score_frame(frame, {name: enlargers.choose(name, scale) for name in ("bicubic", model)})
    return scores[model]["psnr"] - scores["bicubic"]["psnr"]


def test_each_design_ships_and_all_are_under_15_megabytes():
    files = {shipped(*each): Design(*each) for each in DESIGNS}
    assert set(shipped("rlka", 2).parent.iterdir()) == set(files)
    assert {path: read_weights(path).design for path in files} == files
    assert sum(path.stat().st_size for path in files) < 15e6


@pytest.mark.parametrize("model", FUSIONS)
def test_a_fusion_network_holds_the_shipped_rlka_net(model):
    inner, outer = (read_weights(shipped(name, 2)).arrays for name in ("rlka", model))
    assert all(np.array_equal(array, outer[f"rlka.{name}"]) for name, array in inner.items())


@pytest.mark.parametrize("model, scale", [each for each in DESIGNS if each[0] in ENLARGERS])
def test_each_enlarger_beats_bicubic_on_a_scene_it_never_saw(model, scale, scene):
    assert gain(scene[160:288, 160:320], model, scale) > {2: 1.0, 4: 0.5}[scale]


def test_the_tiles_of_rpt_sr_differ_from_the_whole_frame_by_far_less_than_its_error(scene):
    network, (small, truth) = models.load("rpt-sr", 2), shrunk(scene[200:264].astype(np.float32), 2)
    whole = by_network(network, small)
    network.tile = 128
    assert np.std(by_network(network, small) - whole) < np.std(whole - truth) / 10


def test_a_fire_leaves_the_rest_of_a_frame_as_it_was(scene):
    network, calm = models.load("rlka", 2), scene[200:264, :200].astype(np.float32)
    burning = calm.copy()
    burning[30:34, 10:14] += 100 * np.ptp(calm)
    change = by_network(network, burning) - by_network(network, calm)
    assert np.abs(change[:, 120:]).mean() < np.abs(np.diff(calm)).mean() / 50


@pytest.mark.slow
@pytest.mark.parametrize("scale, least", [(2, 1.0), (4, 0.5)])
def test_the_default_enlarger_on_the_benchmark(scale, least, shared_data):
    cases = load_cases(shared_data / "benchmark")
    assert np.mean([gain(case.truth, enlargers.DEFAULTS[scale], scale) for case in cases]) > least


@pytest.mark.slow
def test_tir_fill_beats_biharmonic_on_the_benchmark(shared_data):
    network, cases = models.load("tir-fill", 1), load_cases(shared_data / "benchmark")
    scores = [
        score(each.truth, TirFillCorrector(network, each.mask)(each.damaged), each.mask) for each in cases
    ]
    assert np.mean([each.psnr for each in scores]) > 25.07
