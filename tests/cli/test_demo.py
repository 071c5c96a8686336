import re

import cv2
import pytest
from PIL import Image

import prism
from prism import sim
from prism.cli import main
from prism.files.frames import write_frame


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def demo(*words):
    return main(["demo", "--preset", "realtime", *words])


def psnr_of(label, printed):
    return float(re.search(rf"^{label}\D+([\d.]+)", printed, re.MULTILINE)[1])


def test_without_the_simulator_two_engines_run_and_one_line_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(sim, "available", lambda: False)
    assert demo() == 0
    printed = capsys.readouterr().out
    assert min(psnr_of("golden", printed), psnr_of("fixed", printed)) > psnr_of("scikit-image", printed) + 5
    assert printed.count('pip install "amaranth') == 1
    assert "rtl" not in printed
    assert cv2.imread("demo.png").std() > 30
    with Image.open("demo.gif") as animation:
        assert animation.n_frames > 20 and animation.width > 3 * 140


@pytest.mark.parametrize("wrong_pixels", [0, 2])
def test_the_exit_status_says_whether_the_hardware_differs(monkeypatch, capsys, wrong_pixels):
    class Inert:
        cycles = 123456

        def __init__(self, mask, *, engine=None, **choices):
            self.errors = wrong_pixels if engine == "rtl" else 0

        def __call__(self, target, reference):
            fill = target.copy()
            fill[300:301, 200 : 200 + self.errors] += 1
            return fill

    monkeypatch.setattr(sim, "available", lambda: True)
    monkeypatch.setattr(prism, "Corrector", Inert, raising=False)
    assert demo() == bool(wrong_pixels)
    printed = capsys.readouterr().out
    assert f"Cycles: 123,456. Pixels where rtl differs from fixed: {wrong_pixels}." in printed
    assert ("row 300, column 200" in printed) == bool(wrong_pixels)
    assert demo() == bool(wrong_pixels), "a second run replaces the picture of the first"


def test_a_picture_that_the_demo_did_not_draw_is_kept(tmp_path, capsys):
    write_frame(tmp_path / "demo.png", cv2.getStructuringElement(cv2.MORPH_CROSS, (9, 9)))
    before = (tmp_path / "demo.png").read_bytes()
    assert demo() == 2
    assert "--force" in capsys.readouterr().err
    assert (tmp_path / "demo.png").read_bytes() == before


def test_a_name_for_another_format_is_refused(capsys):
    assert demo("-o", "demo.jpg") == 2
    assert "must end in .png" in capsys.readouterr().err
