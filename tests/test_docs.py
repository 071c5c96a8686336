"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import tomllib
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile

import prism
from prism.cli import main
from prism.files.frames import write_frame

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
TARGET, REFERENCE = (
    cv2.blur(np.random.default_rng(k).integers(0, 9000, (48, 56), np.uint16), (5, 5)) for k in (0, 1)
)
MASK = np.pad(np.full((10, 12), 255, np.uint8), ((19, 19), (22, 22)))
FILES = {"frame.png": TARGET, "other.png": REFERENCE, "other-band.png": REFERENCE, "mask.png": MASK}
FILES |= {"mwir.png": MASK, "lwir.png": np.roll(MASK, 14, 1), "mwir.fits": TARGET, "lwir.fits": REFERENCE}
STACKS = {"clip.tif": TARGET, "other.tif": REFERENCE}


def blocks(language):
    pattern = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
    found = ((name, pattern.findall(path.read_text(encoding="utf-8"))) for name, path in PAGES.items())
    return [(name, text) for name, each in found for tag, text in each if re.fullmatch(language, tag)]


def commands():
    """Every whole line that starts with the command's name. tests/cli/test_example.py runs the one script."""
    lines = (line for _, text in blocks("sh|") for line in text.replace("\\\n", " ").splitlines())
    return sorted({line for line in lines if line.startswith("prism ") and not re.search(r"[$\[]", line)})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in FILES.items():
        write_frame(tmp_path / name, frame)
    for name, frame in STACKS.items():
        tifffile.imwrite(name, [frame, frame])
    return tmp_path


@pytest.mark.parametrize("line", commands())
def test_a_command_runs_or_if_it_needs_more_than_small_frames_is_understood(line, folder, monkeypatch):
    _, name, *words = shlex.split(line, comments=True)
    has_inputs = name == "plan" or (name == "correct" and words[0] in FILES | STACKS)
    if has_inputs and not {"--port", "vendor.csv"} & set(words):
        assert main([name, *words]) == 0 and (folder / words[words.index("-o") + 1]).exists()
    else:
        monkeypatch.setattr(import_module(f"prism.cli.{name}"), "run", lambda arguments: 42)
        assert main([name, *words]) == 42


@pytest.mark.parametrize(("page", "code"), blocks("python"), ids=lambda each: each[:16])
def test_python_runs_and_repairs_the_cluster(page, code, folder):
    damaged = TARGET * (MASK == 0)
    given = {"target": damaged, "reference": REFERENCE, "mask": MASK, "reference_mask": FILES["lwir.png"]}
    given |= {"frame": damaged, "frames": [(damaged, REFERENCE)] * 2}
    exec(code, given)
    assert given["repaired"][MASK > 0].min() > 0


@pytest.mark.parametrize(("page", "text"), blocks("toml"), ids=lambda each: each[:16])
def test_settings_are_accepted(page, text):
    assert prism.Settings().changed(**tomllib.loads(text)) != prism.Settings()


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path = PAGES[page]
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        there = path.parent / name if name else path
        assert there.exists() and (not anchor or anchor in anchors(there)), f"{name}#{anchor}"
