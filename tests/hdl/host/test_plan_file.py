from pathlib import Path

import numpy as np
import pytest

import prism
from prism.common.errors import PrismError
from prism.common.settings import PRESETS
from prism.hdl.host import plan_words, register_pages
from prism.hdl.host.plan_file import CorePlan, read_header
from prism.hdl.host.registers import ADDRESS_BITS, REGISTERS
from prism.hdl.host.video import fingerprint


@pytest.fixture(scope="module")
def dead():
    masks = np.random.default_rng(0).random((2, 90, 75)) < 0.01
    masks[0, 50:70, 10:30] = masks[1, 5:15, 40:60] = masks[0, 3:60, 65:] = True
    return masks


@pytest.mark.parametrize("bands", [1, 2])
def test_a_plan_holds_its_masks_settings_and_seed(dead, bands):
    settings = prism.Settings(margin=20, radii=(8, 1))
    plan = CorePlan.from_bytes(CorePlan.from_masks(dead[:bands], settings, 7).to_bytes())
    assert (plan.settings, plan.seed) == (settings, 7)
    np.testing.assert_array_equal([band.dead for band in plan.plans], dead[:bands])


def test_any_damage_is_refused(dead):
    content = CorePlan.from_masks(dead, prism.Settings()).to_bytes()
    for place in (*range(64), *np.random.default_rng(0).integers(64, len(content), 50), len(content) - 1):
        damaged = bytearray(content)
        damaged[place] ^= 1
        with pytest.raises(PrismError, match=r"not a plan|version|header says|checksum"):
            CorePlan.from_bytes(bytes(damaged))
    for length in (0, 30, 64, len(content) - 8):
        with pytest.raises(PrismError, match=r"not a plan|header says"):
            CorePlan.from_bytes(content[:length])


def test_a_plan_that_this_release_would_not_make_is_refused(dead, monkeypatch):
    content = CorePlan.from_masks(dead, prism.Settings()).to_bytes()
    monkeypatch.setattr(plan_words, "TAIL_SHIFT", 4)
    with pytest.raises(PrismError, match="another release"):
        CorePlan.from_bytes(content)


def test_a_stored_plan_of_version_1_opens_whole():
    """The file was written by the first release. Never regenerate it: migrate it."""
    plan = CorePlan.from_bytes((Path(__file__).parent / "version-1.plan").read_bytes())
    dead = np.zeros((2, 32, 40), bool)
    dead[0, 10:20, 12:24] = dead[1, 5, 7] = True
    np.testing.assert_array_equal(plan.dead, dead)
    assert (plan.seed, plan.settings.sweeps, plan.settings.passes) == (3, 5, (8, 6, 4))


def test_a_stored_plan_of_version_2_opens_whole():
    """Likewise, for the release that brought temporal plans."""
    plan = CorePlan.from_bytes((Path(__file__).parent / "version-2.plan").read_bytes())
    assert plan.temporal and plan.settings.video_share == 0.25
    assert [task.cluster.box for task in plan.tasks] == [(10, 12, 10, 12)]


def test_a_temporal_plan_is_for_the_same_build_and_has_the_later_version(dead):
    still, video = (
        read_header(CorePlan.from_masks(dead, prism.Settings(), temporal=each).to_bytes())
        for each in (False, True)
    )
    assert (still["version"], video["version"]) == (1, 2) and still["build"] == video["build"]
    assert fingerprint(prism.Settings(video_share=1)) != video["build"]
    with pytest.raises(PrismError, match="no host"):
        CorePlan.from_masks(dead, prism.Settings(follow_motion=True), temporal=True)


def test_more_history_than_the_core_keeps_is_refused(dead, monkeypatch):
    monkeypatch.setattr(plan_words, "HISTORY_BITS", 10)
    with pytest.raises(PrismError, match="words of history"):
        CorePlan.from_masks(dead, prism.Settings(), temporal=True).to_bytes()


def test_the_key_follows_the_detector_and_the_fingerprint_the_build(dead):
    settings = prism.Settings()
    first, second = (
        read_header(CorePlan.from_masks(each, settings).to_bytes()) for each in (dead, dead[::-1])
    )
    assert first["key"] != second["key"] and first["build"] == second["build"]
    assert (
        fingerprint(settings.changed(margin=20)) == first["build"] != fingerprint(settings.changed(sweeps=4))
    )


def test_settings_that_need_a_host_are_refused(dead):
    for settings in (PRESETS["best"], prism.Settings(runs=2)):
        with pytest.raises(PrismError, match="no host"):
            CorePlan.from_masks(dead, settings)


def test_the_register_page_is_current():
    page = Path(__file__).parents[3] / "docs" / "registers.md"
    assert page.read_text(encoding="utf-8") == register_pages.markdown(), "copy it from `prism export`"


def test_no_fields_overlap_and_every_register_has_an_address():
    for register in REGISTERS.values():
        masks = [field.mask for field in register.fields]
        assert sum(masks) == np.bitwise_or.reduce(masks) < 1 << 32
        assert register.offset < 1 << ADDRESS_BITS
