import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import prism
from prism.cli import main
from prism.common.ablations import HUANG, ablations
from prism.evaluate.cases import load_cases
from prism.evaluate.page import PICTURED_KINDS
from prism.evaluate.references import USELESS
from prism.evaluate.scene import dual_band_scene
from prism.evaluate.scores import score
from prism.files.frames import write_frame

MARKUP = """<img src=x onerror="document.title='run'">&amp; {{7*7}} é"""
CORNERS = {("day", "windows"): (130, 200), ("day", MARKUP): (360, 230), ("<b>night", "shops"): (300, 40)}
OURS = "PRISM realtime"


def bench(*words):
    return main(["bench", "--preset", "realtime", *map(str, words)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three pairs with no masks, cut from the generated scene."""
    folder, scene = tmp_path_factory.mktemp("cases"), dual_band_scene()
    for (part, name), (top, left) in CORNERS.items():
        for role, band in (("target", scene.truth), ("reference", scene.reference)):
            write_frame(folder / part / role / f"{name}.png", band[top : top + 96, left : left + 112])
    return folder


@pytest.fixture(scope="module")
def reports(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("reports")
    words = ("--seed", 3, "--useless-references", "--json", out / "r.json", "--html", out / "r.html")
    assert bench(folder, *words) == 0
    return out


@pytest.fixture(scope="module")
def report(reports):
    return json.loads((reports / "r.json").read_text(), parse_constant=pytest.fail)


def test_the_report_records_enough_to_repeat_each_score(folder, report):
    assert (report["format"], report["version"]) == ("prism-bench", 1)
    assert report["run"]["engine"] == "fixed"
    settings = prism.Settings().changed(**report["methods"][OURS]["settings"])
    seed = report["run"]["seed"]
    for case, record in zip(load_cases(folder, seed), report["cases"], strict=True):
        assert (record["set"], record["name"], record["simulated"]) == (case.set, case.name, True)
        for row, reference in ((OURS, case.reference), ("no reference", None)):
            fill = prism.correct(case.damaged, case.mask, reference, preset=settings, seed=seed)
            assert record["results"][row]["psnr"] == score(case.truth, fill, case.mask).psnr


def test_the_summary_follows_from_the_cases(report):
    def mean(method, field="psnr", part=None):
        return np.mean([c["results"][method][field] for c in report["cases"] if part in (None, c["set"])])

    summary, peer = report["summary"], "scikit-image biharmonic"
    rows = summary["all"]["methods"]
    assert rows[peer]["loss"]["psnr"]["mean"] == pytest.approx(mean(OURS) - mean(peer))
    assert rows[OURS]["time_over_biharmonic"] == pytest.approx(mean(OURS, "seconds") / mean(peer, "seconds"))
    for kind in USELESS:
        assert rows[kind]["loss"]["psnr"]["mean"] == pytest.approx(mean("no reference") - mean(kind))
    assert summary["by_set"]["day"]["methods"][OURS]["psnr"]["mean"] == pytest.approx(mean(OURS, part="day"))
    assert sum(group["cases"] for group in summary["by_size"].values()) == 3
    assert report["absent"]["OpenCV FSR fast"] == "takes 8-bit frames only"


@pytest.fixture
def single_case(folder, tmp_path):
    shutil.copy(folder / "day/target/windows.png", tmp_path / "truth.png")
    shutil.copy(folder / "day/reference/windows.png", tmp_path / "reference.png")
    return tmp_path


def test_a_single_case_prints_its_scores_without_intervals(single_case, capsys):
    assert bench(single_case, "--useless-references") == 0
    case = next(load_cases(single_case))
    fill = prism.correct(case.damaged, case.mask, case.reference, preset="realtime")
    row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith(f"  {OURS}"))
    assert row.split()[2:5] == "{:.2f} {:.3f} {:.3f}".format(*score(case.truth, fill, case.mask)).split()


def test_no_report_replaces_a_file_unasked(folder, tmp_path, capsys):
    kept, frame = tmp_path / "kept.json", folder / "day/target/windows.png"
    kept.write_text("mine")
    for words, cause in (
        (("--json", kept), "already exists"),
        (("--html", frame, "--force"), "input"),
        (("--json", tmp_path / "one", "--html", tmp_path / "one"), "written twice"),
    ):
        assert bench(folder, *words) == 2
        assert cause in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_unreadable_frame_is_named_and_nothing_is_written(folder, tmp_path, capsys):
    broken = shutil.copytree(folder, tmp_path / "cases") / "day/reference/windows.png"
    broken.write_text("no picture")
    assert bench(tmp_path / "cases", "--json", tmp_path / "r.json") == 2
    assert str(broken) in capsys.readouterr().err
    assert not (tmp_path / "r.json").exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_the_page_works_in_a_browser(reports, report):
    def titles_by(key):
        return [f"{case['set']}/{case['name']}" for case in sorted(report["cases"], key=key)]

    def lead(case):
        libraries = [name for name, method in report["methods"].items() if method["kind"] == "library"]
        return case["results"][OURS]["psnr"] - max(case["results"][name]["psnr"] for name in libraries)

    address, requests, errors = (reports / "r.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)

        titles = page.locator("article h3")
        assert titles.all_inner_texts() == titles_by(lambda case: case["results"][OURS]["psnr"])
        assert page.title().startswith("PRISM benchmark")
        assert page.get_by_role("columnheader", name="<b>night (1)").count() == 1
        loaded = page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
        fills = sum(method["kind"] in PICTURED_KINDS for method in report["methods"].values())
        assert loaded == [True] * len(report["cases"]) * (3 + fills)
        crops = [image.bounding_box() for image in page.locator("article").first.locator("img").all()]
        assert crops[2]["y"] == crops[3]["y"], "the truth and our fill stand side by side"

        page.get_by_label("Order by").select_option("lead")
        assert titles.all_inner_texts() == titles_by(lead)
        page.get_by_label("Large pictures").check()
        assert page.locator("img").first.bounding_box()["width"] > 1.5 * crops[0]["width"]
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert (requests, errors) == ([address], [])


def test_ablations_and_huang_run_the_settings_that_they_report(single_case, tmp_path):
    out = tmp_path / "r.json"
    assert bench(single_case, "--preset", "paper", "--ablations", "--slow-rivals", "--json", out) == 0
    report, case = json.loads(out.read_text()), next(load_cases(single_case))
    rows = {label: (settings, case.reference) for label, settings in ablations("paper").items()}
    assert {name for name, row in report["methods"].items() if row["kind"] == "ablation"} == set(rows)
    for label, (settings, reference) in (rows | {"Huang (our reading)": (HUANG, None)}).items():
        assert prism.Settings(**report["methods"][label]["settings"]) == settings
        fill = prism.correct(case.damaged, case.mask, reference, preset=settings, engine="golden")
        assert report["cases"][0]["results"][label]["psnr"] == score(case.truth, fill, case.mask).psnr
