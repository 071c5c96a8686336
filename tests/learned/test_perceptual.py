import json

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from scipy import linalg

import prism
from prism import backbones
from prism.cli import main
from prism.evaluate.perceptual import boxes_of
from prism.files.frames import write_frame
from prism.learned.inception import Inception
from prism.learned.networks import arrays_of
from prism.learned.perceptual import Lpips, frechet_distance, pooled_features
from prism.learned.vgg import Vgg


def test_the_frechet_distance_is_the_textbooks():
    random = np.random.default_rng(0)
    first, second = random.normal(size=(50, 6)), random.normal(1, 2, (40, 6)) @ random.normal(size=(6, 6))
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.sum((first.mean(0) - second.mean(0)) ** 2) + np.trace(a + b - 2 * linalg.sqrtm(a @ b).real)
    assert frechet_distance(first, second) == pytest.approx(expected)


def test_it_stays_exact_with_fewer_pictures_than_features():
    rows = np.random.default_rng(0).normal(size=(5, 2048))
    assert frechet_distance(rows, rows + 0.5) == pytest.approx(2048 / 4)


def test_each_cluster_has_its_box_inside_the_frame():
    mask = np.zeros((100, 120), bool)
    mask[90, 5] = True
    assert boxes_of(mask) == [np.s_[68:100, 0:32]]
    mask[:8, 110:] = mask[20:70, 30:50] = True
    assert boxes_of(mask) == [np.s_[0:32, 88:120], np.s_[20:70, 24:56]]


def test_other_weights_are_not_taken_for_inceptions():
    with pytest.raises(prism.PrismError, match="not those of Inception"):
        Inception({"weight": np.zeros(3)})


def test_a_hub_that_cannot_be_reached_gets_one_line(monkeypatch):
    def refuse(*names):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *names: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(prism.PrismError, match="pass --backbones FOLDER"):
        backbones.vgg(16, None)


def test_bench_adds_both_scores(scene, tmp_path, monkeypatch, capsys):
    """With an untrained VGG-16 from a folder, and a thumbnail in place of Inception's features."""
    torch.manual_seed(0)
    (folder := tmp_path / "backbones" / "vgg16.tv_in1k").mkdir(parents=True)
    save_file(arrays_of(Vgg(16)), folder / "model.safetensors")
    monkeypatch.setattr(backbones, "inception", lambda folder: lambda each: each[..., ::50, ::50].flatten(1))
    mask = np.zeros((48, 96), np.uint8)
    mask[10:24, 10:24] = mask[20:34, 60:74] = 1
    for name, array in {"truth": scene[200:248, :96], "reference": scene[200:248, :96], "mask": mask}.items():
        write_frame(tmp_path / "case" / f"{name}.png", array)
    words = [tmp_path / "case", "--backbones", folder.parent, "--json", tmp_path / "report.json"]
    assert (
        main(["bench", "--perceptual", "--preset", "realtime", "--engine", "golden", *map(str, words)]) == 0
    )
    report = json.loads((tmp_path / "report.json").read_text())
    rows = report["perceptual"]["methods"]
    assert rows.keys() == report["methods"].keys() and not {"LPIPS", "FID"} & report["absent"].keys()
    # Given the truth as its reference, DIP rebuilds it.
    assert rows["DIP (our reading)"]["lpips"]["mean"] == 0 < rows["OpenCV Telea"]["lpips"]["mean"]
    assert rows["DIP (our reading)"]["fid"] < 1e-9 < rows["OpenCV Telea"]["fid"]
    assert "not the original FID's, and FID on 2 boxes only ranks" in capsys.readouterr().out


@pytest.mark.slow
def test_the_backbones_give_what_lpips_and_timm_do():
    """The values are those of lpips 0.1.4 and of timm's inception_v3, on the same weights."""
    y, x = np.mgrid[:48, :64]
    first, second = (np.sin(x / period) * np.cos(y / 5) for period in (3, 4))
    assert Lpips(backbones.vgg(16, None))(first, [second, first]) == pytest.approx([0.240119, 0], abs=1e-5)
    features = pooled_features(backbones.inception(None), first)
    assert [features[0], features.mean(), np.linalg.norm(features)] == pytest.approx(
        [0.639778, 0.255503, 21.6985], rel=1e-4
    )
