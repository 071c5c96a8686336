import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from prism.cli import main
from prism.evaluate.clusters import simulate_cluster
from prism.files.frames import write_frame
from prism.files.weights import read_weights
from prism.learned import catalogue, lessons
from prism.learned.catalogue import Design
from prism.learned.networks import arrays_of, build, seeded
from prism.learned.training import Trainer, rate_factor
from prism.learned.vgg import Vgg


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Small batches, and a curve of two points."""
    recipes = {key: replace(recipe, batch=2, crop=16) for key, recipe in catalogue._RECIPES.items()}
    monkeypatch.setattr(catalogue, "_RECIPES", recipes)
    monkeypatch.setattr("prism.cli.train.CURVE_POINTS", 2)


@pytest.fixture(scope="module")
def frames(tmp_path_factory, scene):
    """Three frames of different sizes and formats."""
    folder = tmp_path_factory.mktemp("frames")
    for index, name in enumerate(("a.png", "b.tif", "c.npy")):
        write_frame(folder / name, scene[180:250, 100 * index : 110 * index + 80])
    return folder


def train(*words):
    return main(["train", "--device", "cpu", *map(str, words)])


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("model", ["rpt-sr", "tir-fill"])
def test_an_interrupted_run_resumes_to_the_same_weights(model, frames, tmp_path, monkeypatch, capsys):
    whole, parts = tmp_path / "whole.safetensors", tmp_path / "parts.safetensors"
    words = (model, frames, "--steps", 4, "-o")
    assert train(*words, whole) == 0
    step = Trainer.step

    def interrupted(trainer):
        if trainer.done == 3:
            raise KeyboardInterrupt
        return step(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", interrupted)
        assert train(*words, parts) == 130
    assert not parts.exists()
    assert train(*words, parts) == 2 and "pass --resume" in capsys.readouterr().err
    assert train(*words, parts, "--resume", "--seed", 1) == 2 and "seed 0, not 1" in capsys.readouterr().err
    assert train(*words, parts, "--resume") == 0
    first, second = read_weights(whole), read_weights(parts)
    assert same(first.arrays, second.arrays) and first.training["curve"] == second.training["curve"]
    assert [point["step"] for point in first.training["curve"]] == [2, 4]
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".png"] * 2 + [".safetensors"] * 2


def test_training_learns_and_its_weights_go_on_to_fusion_and_to_another_scale(frames, tmp_path):
    rlka, fusion, larger = (tmp_path / f"{name}.safetensors" for name in "abc")
    assert train("rlka", frames, "-o", rlka, "--steps", 60) == 0
    trained = read_weights(rlka)
    assert trained.training["curve"][-1]["gain"] > 0.2
    assert (trained.training["frames"], trained.training["held_out"]) == (2, 1)

    assert train("qfusionnet", frames, "-o", fusion, "--steps", 2, "--start", rlka) == 0
    arrays = read_weights(fusion).arrays
    assert same({name: arrays[f"rlka.{name}"] for name in trained.arrays}, trained.arrays)
    assert arrays["head.weight"].any()

    assert train("rlka", frames, "-o", larger, "--steps", 1, "--start", rlka, "--scale", 4) == 0
    name = "units.0.first.weight"
    np.testing.assert_allclose(read_weights(larger).arrays[name], trained.arrays[name], atol=0.01)


def test_the_published_recipe_of_tir_fill_trains_all_three_stages_and_both_critics(scene):
    network, frames = seeded(Design("tir-fill", 1), 0), [scene[200:264, :64]]
    vgg = Vgg(19).requires_grad_(False)
    lesson = lessons.FillingLesson(Design("tir-fill", 1, "paper"), frames, frames, simulate_cluster, vgg)
    parts = [network.connection, network.completion, network.refinement, *lesson.children()]
    before = [[each.clone() for each in part.parameters()] for part in parts]
    Trainer(network, lesson, 1, 0, torch.device("cpu")).step()
    moved = [
        max((new - old).abs().max().item() for new, old in zip(part.parameters(), olds, strict=True))
        for part, olds in zip(parts, before, strict=True)
    ]
    # Adam's first step is as long as its rate. VGG-19 stays, and each critic has its generator's rate.
    assert moved == pytest.approx([1e-3, 1e-4, 1e-4, 0, 1e-3, 1e-4], rel=0.01)


def test_the_published_schedule_of_rpt_sr():
    recipe = Design("rpt-sr", 4, "paper").recipe
    rates = [recipe.rate * rate_factor(recipe, step / recipe.steps) for step in (49_999, 50_000, 92_500)]
    assert rates == [5e-4, 2.5e-4, 5e-4 / 16]


def test_a_folder_of_cases_stands_for_its_targets(frames, tmp_path, capsys):
    for role in ("target", "reference"):
        shutil.copytree(frames, tmp_path / "cases" / "day" / role)
    assert train("rlka", tmp_path / "cases", "-o", tmp_path / "w.safetensors", "--steps", 1) == 0
    assert "2 frames, 1 held out" in capsys.readouterr().out


@pytest.mark.parametrize(
    "words, cause",
    [
        ("fusionnet FRAMES --scale 4", "works at ×2, not at ×4"),
        ("rlka FRAMES --size light", "no rlka of size light"),
        ("fusionnet FRAMES --size paper", "pass that as --start"),
        ("rlka FRAMES --steps 0", "--steps must be"),
        ("rlka FRAMES --device abacus", "cannot use the device"),
        ("rlka FRAMES --resume", "checkpoint: no such file"),
        ("rlka FRAMES --start foreign.safetensors", "not written by `prism train`"),
        ("rlka FRAMES --start tiny.png", "cannot be read as safetensors"),
        ("tir-fill FRAMES --size paper --backbones empty", "vgg19.tv_in1k"),
        ("rlka FRAMES/a.png", "two frames or more"),
        ("rlka FRAMES tiny.png", "tiny.png: is 9×9"),
        ("rlka FRAMES nan.npy", "nan.npy: holds NaN"),
        ("rlka empty", "empty: holds no file"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(words, cause, frames, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_frame("tiny.png", np.zeros((9, 9), np.uint8))
    write_frame("nan.npy", np.full((64, 64), np.nan))
    save_file(arrays_of(build(Design("rlka", 2))), "foreign.safetensors")
    (tmp_path / "empty").mkdir()
    assert train(*(word.replace("FRAMES", str(frames)) for word in words.split()), "-o", "out") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not list(tmp_path.glob("out*"))
