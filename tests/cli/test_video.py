"""Sequences and confidence through the commands."""

import json

import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

import prism
from prism.cli import main
from prism.files.frames import write_frame
from prism.hdl.host.video import VideoFormat
from prism.sim.video_vectors import drifting_scene

FRAMES = drifting_scene((48, 56), VideoFormat(), 4)
MASKS = np.zeros((2, 48, 56), np.uint8)
MASKS[0, 18:28, 20:32] = MASKS[1, 4:12, 40:48] = MASKS[0, 3, 3] = 1
BANDS = "target.npy --reference reference.npy"
BOTH_MASKS = "--mask mask.npy --reference-mask other.npy"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arrays = {"target": FRAMES[:, 0], "reference": FRAMES[:, 1], "mask": MASKS[0], "other": MASKS[1]}
    for name, array in (arrays | {"both": FRAMES.reshape(-1, 48, 56)}).items():
        np.save(name, array)


def run(line):
    return main(line.split())


@pytest.fixture(scope="module")
def expected():
    """By frame, band, and repair or error."""
    corrector = prism.Corrector(*MASKS, preset="realtime", temporal=True)
    return np.array([corrector.pair_with_confidence(*frame) for frame in FRAMES])


def test_every_output_is_what_the_api_gives(expected):
    outputs = "-o a.npy --confidence b.tif --reference-out c.npy --reference-confidence d"
    assert run(f"correct {BANDS} {BOTH_MASKS} --preset realtime --temporal {outputs}") == 0
    folder = np.array([tifffile.imread(f"d/{number}.tif") for number in range(4)])
    written = [np.load("a.npy"), tifffile.imread("b.tif"), np.load("c.npy"), folder]
    np.testing.assert_array_equal(np.stack(written, 1), expected.reshape(4, 4, 48, 56))
    assert [each.dtype for each in written] == [np.uint16, np.float32] * 2


def test_interleaved_bands_get_interleaved_confidence(expected):
    outputs = "-o a.npy --confidence b.npy"
    assert run(f"correct both.npy --interleaved {BOTH_MASKS} --preset realtime --temporal {outputs}") == 0
    np.testing.assert_array_equal(np.load("b.npy"), expected[:, :, 1].reshape(-1, 48, 56))


def test_a_temporal_plan_makes_the_correction_temporal(expected, capsys):
    assert run(f"plan {BOTH_MASKS} --temporal -o video.plan") == run(f"plan {BOTH_MASKS} -o still.plan") == 0
    assert run(f"correct {BANDS} --plan video.plan -o a.npy") == 0
    np.testing.assert_array_equal(np.load("a.npy"), expected[:, 0, 0])
    assert run(f"correct {BANDS} --plan still.plan --temporal -o b.npy") == 2
    assert "plan again with --temporal" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("option", "cause"),
    [("error.png", "cannot hold float32"), ("target.npy --force", "input"), ("a.npy", "a.npy")],
)
def test_a_confidence_that_cannot_be_written_writes_nothing(option, cause, tmp_path, capsys):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(f"correct target.npy --mask mask.npy -o a.npy --confidence {option}") == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def write_set(folder, numbers, frames=FRAMES):
    for band, name in enumerate(("target", "reference")):
        (folder / name).mkdir(parents=True)
        for frame, number in zip(frames, numbers, strict=False):
            write_frame(folder / name / f"{number}.png", frame[band])
    write_frame(folder / "mask.png", MASKS[0])


def test_bench_scores_a_video_in_the_order_of_its_numbers(tmp_path):
    write_set(tmp_path / "clip", (8, 9, 10, 11))
    assert run("bench clip --temporal --preset realtime --json report.json") == 0
    flicker = json.loads((tmp_path / "report.json").read_text())["summary"]["clip"]["flicker"]
    changes = np.abs(np.diff(FRAMES[:, 0, MASKS[0] > 0].astype(float), axis=0)).mean(1)
    scales = [np.ptp(np.percentile(frame, [0.1, 99.9])) for frame in FRAMES[1:, 0]]
    assert flicker["truth"] == pytest.approx(np.mean(255 * changes / scales))
    assert flicker["temporal"] < flicker["alone"]


def test_bench_films_a_still_and_refuses_to_call_it_a_video(tmp_path, capsys):
    clouds = gaussian_filter(np.random.default_rng(0).random((1, 2, 48, 56)), 2, axes=(2, 3))
    write_set(tmp_path / "still", [0], (9000 * clouds).astype(np.uint16))
    assert run("bench still --temporal") == 2
    assert "--film" in capsys.readouterr().err
    (tmp_path / "follow.toml").write_text("follow_motion = true\nvideo_share = 1")
    assert run("bench still --film --preset realtime --settings follow.toml --json report.json") == 0
    summary = json.loads((tmp_path / "report.json").read_text())["summary"]
    assert summary["pan"]["gain"]["mean"] > 3 and summary["cut"]["most_frames_behind"] == 0
