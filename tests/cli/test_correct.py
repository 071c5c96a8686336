import subprocess
import sys

import cv2
import numpy as np
import pytest
import tifffile

import prism
from prism.cli import main
from prism.files.frames import read_frame, write_frame

SHAPE = (48, 64)
_NOISE = np.random.default_rng(0).normal(size=(2, 4, *SHAPE))
TARGET, REFERENCE = (9000 + 3000 * np.array([[cv2.blur(f, (7, 7)) for f in band] for band in _NOISE])).astype(
    "u2"
)
MASK, REFERENCE_MASK = np.zeros((2, *SHAPE), np.uint8)
MASK[10:24, 20:36] = MASK[40, 5] = REFERENCE_MASK[30:42, 40:52] = 255


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in {"frame": TARGET[0], "mask": MASK, "other": REFERENCE_MASK, "good": ~MASK}.items():
        write_frame(f"{name}.png", frame)
    write_frame("turned.png", MASK.T)
    write_frame("all.png", MASK | 1)
    cv2.imwrite("colour.png", np.dstack([REFERENCE[0], REFERENCE[1], REFERENCE[2]]))
    for name, stack in {"target": TARGET, "reference": REFERENCE, "short": REFERENCE[:3]}.items():
        np.save(f"{name}.npy", stack)
    (tmp_path / "cut.raw").write_bytes(TARGET.tobytes()[:-100])
    (tmp_path / "junk.tif").write_bytes(b"not a picture")
    return sorted(tmp_path.iterdir())


def correct(line):
    return main(["correct", *line.split()])


@pytest.mark.parametrize("suffix", ["png", "tif", "npy"])
@pytest.mark.parametrize("engine", ["fixed", "golden"])
def test_a_frame_comes_out_as_the_library_repairs_it(suffix, engine):
    assert (
        correct(
            f"frame.png --mask mask.png --reference colour.png --engine {engine} --seed 3 -o out.{suffix}"
        )
        == 0
    )
    expected = prism.correct(TARGET[0], MASK, read_frame("colour.png"), engine=engine, seed=3)
    np.testing.assert_array_equal(read_frame(f"out.{suffix}"), expected, strict=True)


def test_both_bands_come_back_from_two_stacks_or_one():
    corrector = prism.Corrector(MASK, REFERENCE_MASK)
    expected = np.array([corrector.pair(*bands) for bands in zip(TARGET, REFERENCE, strict=True)])
    masks = "--mask mask.png --reference-mask other.png"
    assert correct(f"target.npy --reference reference.npy {masks} -o a.tif --reference-out b.npy") == 0
    np.testing.assert_array_equal(np.stack([tifffile.imread("a.tif"), np.load("b.npy")], 1), expected)
    np.stack([TARGET, REFERENCE], 1).astype(">u2").tofile("both.raw")
    assert correct(f"both.raw --interleaved --raw-size 64x48 --raw-type uint16be {masks} -o out.raw") == 0
    np.testing.assert_array_equal(np.fromfile("out.raw", ">u2").reshape(expected.shape), expected)


def test_a_folder_that_also_holds_its_mask(tmp_path):
    for number, frame in zip((1, 2, 10, 11), TARGET, strict=True):
        write_frame(f"in/{number}.png", frame)
    write_frame("in/mask.png", ~MASK)
    assert correct("in --mask in/mask.png --invert-mask --reference reference.npy -o out") == 0
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {"1", "2", "10", "11"}
    np.testing.assert_array_equal(read_frame("out/10.png"), prism.correct(TARGET[2], MASK, REFERENCE[2]))
    assert correct("in --mask in/mask.png --invert-mask -o out") == 2
    assert correct("in --mask in/mask.png --invert-mask -o out --force") == 0
    assert correct("in --mask in/mask.png --invert-mask -o in --force") == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("missing.png --mask mask.png", "missing.png: no such file"),
        ("junk.tif --mask mask.png", "junk.tif: cannot be read as TIFF"),
        (
            "frame.png --mask turned.png",
            "turned.png: is 48×64, but the frames are 64×48; the mask is transposed",
        ),
        ("frame.png --mask good.png", "--invert-mask"),
        ("frame.png --mask mask.png --invert-mask", "drop --invert-mask"),
        ("frame.png --mask all.png", "nothing to copy from"),
        ("frame.png --mask mask.png --reference turned.png", "turned.png: is 48×64, but frame.png is 64×48"),
        (
            "target.npy --mask mask.png --reference short.npy",
            "short.npy: holds 3 frames, but target.npy holds 4",
        ),
        ("short.npy --mask mask.png --interleaved", "odd number"),
        ("colour.png --mask mask.png", "colour.png: is in colour"),
        (
            "frame.png --mask mask.png --reference colour.png --reference-out b.png",
            "colour.png: is in colour",
        ),
        ("cut.raw --mask mask.png", "--raw-size"),
        (
            "cut.raw --mask mask.png --raw-size 64x48 --raw-type uint16",
            "cut.raw: is cut short: it ends in frame 4",
        ),
        ("frame.png --mask mask.png --reference-mask other.png", "needs --reference"),
        ("frame.png --mask mask.png --waves waves", "needs --engine rtl"),
        ("frame.png --mask mask.png --calibration target.npy", "target.npy: is not a calibration"),
        ("frame.png --mask mask.png -o mask.png --force", "mask.png: is also an input"),
        ("frame.png --mask mask.png -o other.png", "--force"),
        ("target.npy --mask mask.png --reference reference.npy --reference-out out.tif", "twice"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(tmp_path, inputs, capfd, line, cause):
    assert correct(f"-o out.tif {line}") == 2
    error = capfd.readouterr().err
    assert cause in error and error.count("\n") == 1
    assert sorted(tmp_path.iterdir()) == inputs


def test_an_interrupt_leaves_neither_band(tmp_path, inputs, monkeypatch):
    def pair(self, target, reference):
        if np.array_equal(target, TARGET[2]):
            raise KeyboardInterrupt
        return target, reference

    monkeypatch.setattr(prism.Corrector, "pair", pair)
    assert correct("target.npy --mask mask.png --reference reference.npy -o a.h5 --reference-out b") == 130
    assert sorted(tmp_path.iterdir()) == inputs


@pytest.mark.parametrize("suffix", ["tif", "npy", "npz", "h5", "fits", "mat", "hdr"])
def test_running_out_of_room_leaves_no_partial_file(tmp_path, inputs, suffix):
    resource = pytest.importorskip("resource")
    line = f"-B -m prism correct target.npy --mask mask.png --preset realtime --engine golden -o out.{suffix}"
    result = subprocess.run(
        [sys.executable, *line.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2, result.stderr
    assert result.stderr.splitlines()[-1].startswith(f"prism: out.{suffix}: could not be written")
    assert sorted(tmp_path.iterdir()) == inputs


def test_a_png_loads_no_other_formats_library():
    code = (
        "import sys; from prism.cli import main;"
        "assert main('correct frame.png --mask mask.png -o out.png'.split()) == 0;"
        "assert not {'astropy', 'h5py', 'tifffile', 'spectral', 'scipy.io', 'PIL'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("choice", ["--reference reference.npy", "--preset paper", "--preset realtime"])
def test_explain_draws_the_cluster_and_changes_no_pixel(choice, tmp_path, capsys):
    assert correct(f"target.npy --mask mask.png {choice} -o plain.npy") == 0
    assert correct(f"target.npy --mask mask.png {choice} -o out.npy --explain why") == 0
    np.testing.assert_array_equal(np.load("out.npy"), np.load("plain.npy"))
    pictures = sorted((tmp_path / "why").iterdir())
    assert [path.stem for path in pictures] == [
        f"cluster1-{name}" for name in ("edges", "labels", "matches", "planes")
    ]
    assert np.ptp(cv2.imread(pictures[2]), axis=2).max() > 200, "the field of matches is in colour"
    assert correct(f"target.npy --mask mask.png {choice} -o again.npy --explain why") == 2
    assert "--force" in capsys.readouterr().err and not (tmp_path / "again.npy").exists()


def test_a_calibration_too_large_to_hold_is_applied_all_the_same(monkeypatch):
    gain, offset = np.random.default_rng(0).uniform(0.9, 1.1, (2, *SHAPE)).astype(np.float32)
    np.savez("maps.npz", version=1, gain=gain, offset=50 * offset)
    words = "target.npy --mask mask.png --calibration maps.npz --preset realtime -o"
    assert correct(f"{words} held.npy") == 0
    monkeypatch.setattr("prism.files.calibrations.MAX_HELD_PIXELS", 0)
    assert correct(f"{words} read.npy") == 0
    assert np.array_equal(np.load("held.npy"), np.load("read.npy"))
    assert not np.array_equal(np.load("read.npy")[..., 0, :], np.load("target.npy")[..., 0, :])
