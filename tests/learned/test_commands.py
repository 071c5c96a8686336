"""`prism enlarge`, `prism correct --model` and the learned parts of `prism bench`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import prism
from prism import enlargers
from prism.cli import main
from prism.common import extras
from prism.evaluate.methods import TIR_FILL_NAME, learned_methods
from prism.files.frames import read_frame, write_frame
from prism.files.sources import open_stack
from prism.files.weights import Weights, read_weights, write_weights
from prism.learned.catalogue import Design, shipped
from prism.learned.enlarging import by_filter
from prism.learned.networks import arrays_of, build
from prism.learned.thin_plate import thin_plate


@pytest.fixture
def frame(scene):
    return scene[200:248, 100:164]


@pytest.fixture
def mask():
    return np.pad(np.ones((12, 16), bool), ((18, 18), (24, 24)))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, frame, mask):
    monkeypatch.chdir(tmp_path)
    for name, array in {"truth": frame, "reference": ~frame, "mask": mask.astype(np.uint8)}.items():
        write_frame(f"case/{name}.png", array)
    write_frame("in.png", frame * ~mask)


def run(line):
    return main(line.split())


@pytest.mark.parametrize("scale", [2, 4])
def test_counts_stay_counts(scale, frame):
    assert run(f"enlarge case/truth.png -o out.fits --scale {scale}") == 0
    result = read_frame("out.fits")
    assert (result.shape, result.dtype) == ((48 * scale, 64 * scale), np.uint16)
    assert result.mean() == pytest.approx(frame.mean(), abs=frame.std() / 50)
    np.testing.assert_array_equal(result, enlargers.choose(enlargers.DEFAULTS[scale], scale).apply(frame))


@pytest.mark.parametrize("suffix", ["tif", "fits", "npy", "npz", "h5", "mat", "hdr", "pgm"])
def test_a_stack_goes_into_and_out_of_each_format(suffix, frame):
    np.save("stack.npy", [frame, frame[::-1]])
    assert run(f"enlarge stack.npy -o twice.{suffix} --method bilinear") == 0
    assert run(f"enlarge twice.{suffix} -o again.{suffix} --method menon") == 0
    np.testing.assert_array_equal(
        [each[::4, ::4] for each in open_stack(Path(f"again.{suffix}"))], [frame, frame[::-1]]
    )


def test_a_folder_keeps_its_names(frame):
    for name in ("a", "b"):
        write_frame(f"frames/{name}.png", frame)
    assert run("enlarge frames -o large --method malvar") == 0
    np.testing.assert_array_equal(read_frame("large/b.png")[::2, ::2], frame)


def test_defects_are_repaired_before_they_could_be_enlarged(frame, mask):
    assert (
        run("enlarge in.png -o out.png --method bicubic --mask case/mask.png --reference case/reference.png")
        == 0
    )
    np.testing.assert_array_equal(
        read_frame("out.png"), by_filter("bicubic", 2, prism.correct(frame, mask, ~frame))
    )

    np.save("bands.npy", [frame * ~mask, ~frame])
    assert run("enlarge bands.npy -o out.npy --method bicubic --mask case/mask.png --interleaved") == 0
    np.testing.assert_array_equal(
        np.load("out.npy"), [read_frame("out.png"), by_filter("bicubic", 2, ~frame)]
    )


def test_nan_is_a_defect_even_with_no_mask(frame):
    holed = frame.astype(np.float32)
    holed[5, 7] = np.nan
    np.save("holed.npy", holed)
    assert run("enlarge holed.npy -o out.npy --method lanczos") == 0
    np.testing.assert_allclose(np.load("out.npy"), by_filter("lanczos", 2, frame), atol=np.ptp(frame) / 4)


def test_the_users_weights_choose_the_method_and_the_scale(frame, capsys):
    design = Design("rlka", 4)
    write_weights("mine.safetensors", Weights(design, arrays_of(build(design)), {}))
    assert run("enlarge case/truth.png -o out.png --weights mine.safetensors") == 0
    assert "256×192 uint16 by rlka" in capsys.readouterr().out
    assert not np.array_equal(read_frame("out.png"), enlargers.choose("rlka", 4).apply(frame))


def test_correct_and_bench_give_the_same_tir_fill(frame, mask):
    assert run("correct in.png --mask case/mask.png -o out.png --model tir-fill") == 0
    result = read_frame("out.png")
    np.testing.assert_array_equal(result[~mask], frame[~mask])
    assert np.abs(result - thin_plate(frame[None], mask)[0]).max() > 2

    assert run("bench case --preset realtime --engine golden --json report.json") == 0
    with Path("report.json").open() as file:
        (case,) = json.load(file)["cases"]
    error, span = (
        np.mean((result - frame.astype(float))[mask] ** 2),
        np.ptp(np.percentile(frame, [0.1, 99.9])),
    )
    assert case["results"][TIR_FILL_NAME]["psnr"] == pytest.approx(10 * np.log10(span**2 / error))


def test_bench_scores_the_enlargers_of_a_scale(frame, tmp_path, capsys):
    assert run("bench case --enlarge 4 --json report.json") == 0
    report = json.loads((tmp_path / "report.json").read_text())
    rows, (case,) = report["summary"], report["cases"]
    assert list(rows) == ["bicubic", "lanczos", "bilinear", "malvar", "menon", "rlka", "rpt-sr"]
    assert case["name"] == "truth.png"
    gain = case["results"]["rlka"]["psnr"] - case["results"]["bicubic"]["psnr"]
    assert rows["rlka"]["gain"]["mean"] == gain and f"{gain:+.3f}" in capsys.readouterr().out


@pytest.mark.parametrize(
    "line, cause",
    [
        ("enlarge in.png -o in.png --force", "is also an input"),
        ("enlarge in.png -o case/truth.png", "already exists"),
        ("enlarge in.png -o out.png --method qfusionnet --scale 4", "works at ×2"),
        ("enlarge in.png -o out.png --reference in.png", "needs --mask"),
        ("enlarge in.png -o out.png --weights in.png", "cannot be read as safetensors"),
        ("enlarge in.png -o out.png --weights fill", "holds a small tir-fill, not an enlarger"),
        ("enlarge in.png -o out.png --weights cut", "cut: its arrays are not those of a small rlka ×2"),
        ("enlarge in.png -o out.png --weights cut --scale 4", "not rlka ×4"),
        ("enlarge in.png -o out.png --weights cut --method menon", "not menon"),
        ("enlarge wide.npy -o out.npy --scale 4", "over the limit of 67,108,864"),
        ("correct in.png --mask case/mask.png -o out.png --weights fill", "needs --model"),
        ("correct in.png --mask case/mask.png -o out.png --model tir-fill --engine rtl", "is for PRISM"),
        ("correct in.png --mask case/mask.png -o out.png --model tir-fill --weights cut", "not tir-fill"),
        ("bench case --enlarge 2 --html out.html", "--html is for repairs"),
        ("bench case --backbones case", "needs --perceptual"),
        ("bench case --perceptual --backbones case", "model.safetensors: no such file"),
    ],
)
def test_a_mistake_gets_one_line(line, cause, tmp_path, capsys):
    write_weights("fill", Weights(Design("tir-fill", 1), {}, {}))
    write_weights("cut", Weights(Design("rlka", 2), {"head.bias": np.zeros(4, np.float32)}, {}))
    np.lib.format.open_memmap("wide.npy", "w+", np.uint8, (2048, 2049))
    assert run(line) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message and not list(tmp_path.glob("out*"))


def test_weights_of_a_later_version_are_refused(monkeypatch):
    monkeypatch.setattr("prism.files.weights.FORMAT_VERSION", 0)
    with pytest.raises(prism.PrismError, match="upgrade"):
        read_weights(shipped("rlka", 2))


@pytest.mark.parametrize(
    "line",
    [
        "enlarge in.png -o out.png",
        "train rlka case -o out",
        "correct in.png --mask case/mask.png -o out.png --model tir-fill",
        "bench case --perceptual",
    ],
)
def test_without_the_extra_a_command_says_how_to_install_it(line, monkeypatch, capsys):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert run(line) == 2
    (message,) = capsys.readouterr().err.splitlines()
    advice = f"needs the learned extra: {extras.install_command('learned')}"
    assert message.endswith(advice) and '"torch' in advice
    assert learned_methods(None) == ([], {TIR_FILL_NAME: advice})


def test_the_commands_and_the_filters_import_nothing_of_the_extra():
    script = (
        "import sys\n"
        "from prism.cli import main, bench, correct, train\n"
        "main('enlarge in.png -o out.png --method menon'.split())\n"
        "assert not {'torch', 'safetensors', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    np.testing.assert_array_equal(read_frame("out.png")[::2, ::2], read_frame("in.png"))
