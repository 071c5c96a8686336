"""Frames as a sequence: what it gains, and that it leaves no ghost."""

import pickle
from itertools import chain

import numpy as np
import pytest

import prism
from prism.common import constants
from prism.evaluate.cases import Case
from prism.evaluate.clips import Shot, film, walker
from prism.evaluate.scene import dual_band_scene
from prism.evaluate.scores import peak, score

# The host's other steps make no difference to what is tested here, and take far longer.
FOLLOWING = prism.Settings(margin=24, follow_motion=True, video_share=1)
BLENDING = prism.Settings(margin=24)
EITHER = pytest.mark.parametrize("settings", [BLENDING, FOLLOWING], ids=["blending", "following"])


@pytest.fixture(scope="module")
def case():
    street, near = dual_band_scene(), np.s_[230:370, 120:280]
    mask = np.zeros((140, 160), bool)
    mask[58:82, 68:94] = True
    return Case("generated", "street", street.truth[near], street.reference[near], mask)


def frames_of(case, shot, seed=0):
    return list(film(case, shot, np.random.default_rng(seed)))


def repairs(frames, settings, temporal=True, guided=True, **choices):
    corrector = prism.Corrector(frames[0].mask, preset=settings, temporal=temporal, **choices)
    return np.array([corrector(frame.damaged, frame.reference if guided else None) for frame in frames])


def psnr(frame, fill):
    return score(frame.truth, fill, frame.mask).psnr


def flicker(fills, mask):
    return np.abs(np.diff(fills[:, mask].astype(float), axis=0)).mean()


@pytest.mark.parametrize(
    ("shot", "guided", "engine"),
    [
        (Shot(0, 1.3 + 0.4j), True, "fixed"),
        (Shot(0, -3.7j), False, "fixed"),
        (Shot(0, -2.6 + 1.1j, turn=0.4), True, "golden"),
        (Shot(0, 13.5), True, "fixed"),
        (Shot(0, 1.5j, turn=2), True, "fixed"),
    ],
    ids=["slow", "no_reference", "turning", "fast", "rolling"],
)
def test_a_pan_carries_what_was_measured_into_the_cluster(case, shot, guided, engine):
    frames = frames_of(case, shot.crossing(case.mask))
    fills = repairs(frames, FOLLOWING, guided=guided, engine=engine)
    alone = repairs(frames[-1:], FOLLOWING, temporal=False, guided=guided)
    assert psnr(frames[-1], fills[-1]) > psnr(frames[-1], alone[0]) + 8
    assert all((fill == frame.truth)[~case.mask].all() for fill, frame in zip(fills, frames, strict=True))


def test_carried_pixels_are_no_blurrier_after_many_frames(case):
    there_and_back = frames_of(case, Shot(20, 1.5, noise=0))
    frames = [*there_and_back, *there_and_back[-2:] * 25]
    fills = repairs(frames, FOLLOWING)
    early, late = (score(frames[at].truth, fills[at], case.mask) for at in (19, -1))
    assert late.detail > early.detail - 0.002 > 0.99
    assert late.psnr > 45, "nor has the mosaic slid by more than a small part of a pixel"


def test_a_long_thin_cluster_keeps_a_history_of_its_own_shape():
    mask = np.zeros((40, 1500), bool)
    mask[16:24, 20:-20] = True
    corrector = prism.Corrector(mask, preset=FOLLOWING, temporal=True)
    corrector(np.random.default_rng(0).random(mask.shape))
    assert len(pickle.dumps(corrector)) < 80 * mask.size


def test_a_reference_of_noise_does_not_mislead_the_motion(case):
    random = np.random.default_rng(0)
    frames = frames_of(case, Shot(0, 2.4).crossing(case.mask))
    frames = [frame._replace(reference=random.integers(0, 9, case.mask.shape)) for frame in frames]
    assert psnr(frames[-1], repairs(frames, FOLLOWING)[-1]) > 34


def test_a_reference_that_shakes_on_its_own_does_not_shake_the_target(case):
    frames = frames_of(case, Shot(0, 2.4).crossing(case.mask))
    frames = [
        frame._replace(reference=np.roll(frame.reference, 2 * (k % 2), 0)) for k, frame in enumerate(frames)
    ]
    assert psnr(frames[-1], repairs(frames, FOLLOWING)[-1]) > 34


@EITHER
@pytest.mark.parametrize("engine", ["golden", "fixed"])
def test_a_still_fill_flickers_less_than_the_truth(case, settings, engine):
    frames = frames_of(case, Shot(10))
    steady, alone = (repairs(frames, settings, temporal, engine=engine)[4:] for temporal in (True, False))
    truth = np.array([frame.truth for frame in frames])
    assert flicker(steady, case.mask) < min(flicker(alone, case.mask) / 3, flicker(truth, case.mask))


@EITHER
def test_a_drifting_offset_is_followed_at_once(case, settings):
    frames = frames_of(case, Shot(8))
    drifting = [frame._replace(truth=frame.truth + 40 * k) for k, frame in enumerate(frames)]
    lag = (repairs(drifting, settings).astype(int) - repairs(frames, settings))[
        :, case.mask
    ] - 40 * np.arange(8)[:, None]
    assert np.abs(lag.mean(1)).max() < 2


def trail(case, settings, step):
    """How much warmer than single frames a sequence leaves the pixels behind a figure, in full scales."""
    shot = Shot(24, step, walk=4)
    covered = np.array([walker(case.mask, shot, number) for number in range(shot.frames)])
    behind = (np.maximum.accumulate(covered) > 0.5) & (covered == 0) & case.mask
    temporal, alone = (repairs(frames_of(case, shot), settings, temporal) for temporal in (True, False))
    return (temporal[behind].mean() - alone[behind].mean()) / peak(case.truth)


@EITHER
@pytest.mark.parametrize("step", [0, 1.5j], ids=["still", "panning"])
def test_a_passer_by_leaves_no_trail(case, settings, step):
    assert trail(case, settings, step) < 0.01


def test_a_blend_that_ignored_changes_would_leave_one(case, monkeypatch):
    monkeypatch.setattr(constants, "CALM", 1000)
    monkeypatch.setattr(constants, "GUIDE_CALM", 1000)
    assert trail(case, BLENDING, 0) > 0.02


def interruptions(case):
    level = np.full_like(case.truth, int(case.truth.mean()))
    return {
        "cut": case._replace(truth=case.truth[::-1, ::-1], reference=case.reference[::-1, ::-1]),
        "shutter": case._replace(
            truth=level + np.indices(level.shape)[1].astype(level.dtype) // 16, reference=level
        ),
        "gain": case._replace(truth=(1.25 * case.truth).astype(case.truth.dtype)),
    }


@pytest.mark.parametrize("kind", ["cut", "shutter", "gain"])
def test_after_an_interruption_the_host_starts_afresh(case, kind):
    frames = [
        *frames_of(case, Shot(6, 2)),
        *frames_of(interruptions(case)[kind], Shot(1)),
        *frames_of(case, Shot(1)),
    ]
    np.testing.assert_array_equal(
        repairs(frames, FOLLOWING)[-2:], repairs(frames[-2:], FOLLOWING, temporal=False)
    )


@pytest.mark.parametrize("kind", ["cut", "shutter", "gain"])
def test_after_an_interruption_the_blend_holds_nothing(case, kind):
    frames = [
        *frames_of(case, Shot(6)),
        *frames_of(interruptions(case)[kind], Shot(1)),
        *frames_of(case, Shot(1)),
    ]
    corrector = prism.Corrector(case.mask, preset=BLENDING, temporal=True)
    held = []
    for frame in frames:
        corrector(frame.damaged, frame.reference)
        (past,) = corrector._history[1].values()
        held.append(past.picture.halvings.sum() / case.mask.sum())
    assert held[-3] > 3.5 and held[-2:] == [0, 0]


@pytest.mark.parametrize("preset", ["best", "paper"])
def test_a_preset_with_a_host_starts_as_it_corrects_a_frame_alone(case, preset):
    frames = frames_of(case, Shot(3, 2))
    fills, alone = repairs(frames, preset), repairs(frames[::2], preset, temporal=False)
    np.testing.assert_array_equal(fills[0], alone[0])
    assert (fills[2] != alone[1]).any() and psnr(frames[2], fills[2]) > psnr(frames[2], alone[1]) - 2


@EITHER
def test_values_under_the_mask_never_matter(case, settings):
    frames, results = frames_of(case, Shot(5, 1.5)), []
    for rubbish in (np.nan, 1e30):
        corrector = prism.Corrector(case.mask, np.roll(case.mask, 14, 1), preset=settings, temporal=True)
        for frame in frames:
            reference = np.where(np.roll(case.mask, 14, 1), rubbish, frame.reference)
            result = corrector.pair(np.where(case.mask, rubbish, frame.truth), reference)
        results.append(result)
    np.testing.assert_array_equal(*results)


@EITHER
@pytest.mark.parametrize(("gain", "offset"), [(1e-9, 0), (1e3, 1e12)])
def test_floats_on_any_scale_do_as_well_as_counts(case, settings, gain, offset):
    frames = frames_of(case, Shot(8, 4.2) if settings.follow_motion else Shot(8))
    scaled = [frame._replace(truth=frame.truth * gain + offset) for frame in frames]
    floats, counts = (repairs(scaled, settings) - offset) / gain, repairs(frames, settings)
    assert abs(psnr(frames[-1], floats[-1]) - psnr(frames[-1], counts[-1])) < 2
    assert flicker(floats[4:], case.mask) < 1.5 * flicker(counts[4:], case.mask)


@EITHER
def test_odd_frames_in_a_sequence_are_all_repaired(settings):
    random = np.random.default_rng(0)
    for shape, box in [((9, 9), np.s_[1:8, 1:8]), ((7, 60), np.s_[:, 20:30]), ((40, 40), np.s_[:12, :12])]:
        mask = np.zeros(shape, bool)
        mask[box] = True
        corrector = prism.Corrector(mask, preset=settings, temporal=True)
        noise = [random.normal(size=shape) for _ in range(3)]
        spoilt = np.where(random.random(shape) < 0.05, np.nan, noise[0])
        for frame in chain([np.ones(shape)] * 2, noise, [spoilt, 1e200 * noise[0], noise[1].astype("f4")]):
            for reference in (None, np.zeros(shape), noise[2], noise[2]):
                result = corrector.with_confidence(frame, reference)
                assert np.isfinite(result).all()


@EITHER
def test_the_history_keeps_its_size_pickles_and_resets(case, settings):
    frames = frames_of(case, Shot(30, 0.3))
    corrector, sizes = prism.Corrector(case.mask, preset=settings, temporal=True), []
    for frame in frames[:-1]:
        corrector(frame.damaged, frame.reference)
        sizes.append(len(pickle.dumps(corrector)))
    assert sizes[-1] < 1.02 * sizes[2]
    last = frames[-1].damaged, frames[-1].reference
    copy = pickle.loads(pickle.dumps(corrector))
    with pytest.raises(prism.PrismError):
        corrector(last[0][:-1])
    np.testing.assert_array_equal(copy(*last), corrector(*last))
    corrector.reset()
    np.testing.assert_array_equal(corrector(*last), repairs(frames[-1:], settings)[0])


@pytest.mark.parametrize(
    "choices", [{"engine": "rtl"}, {"engine": "board", "port": "x", "preset": "realtime"}]
)
def test_hardware_without_a_history_is_refused(case, choices):
    with pytest.raises(prism.PrismError, match="only the video core keeps a history"):
        prism.Corrector(case.mask, temporal=True, **choices)


def test_confidence_is_zero_at_good_pixels_and_scales_with_the_frame(case):
    mask = case.mask | (np.random.default_rng(0).random(case.mask.shape) < 0.01)
    corrector = prism.Corrector(mask, preset="realtime", engine="golden")
    frame, error = corrector.with_confidence(case.truth * 1.0, case.reference)
    np.testing.assert_array_equal(frame, corrector(case.truth * 1.0, case.reference))
    np.testing.assert_array_equal(error > 0, mask)
    np.testing.assert_allclose(
        corrector.with_confidence(case.truth * 4.0, case.reference).error, 4 * error, 1e-4
    )
    # The generated reference is a better guide than any real one, so the errors are on the small side.
    for part in (case.mask, mask & ~case.mask):
        assert 1 / 6 < np.sqrt(np.mean((frame - case.truth)[part] ** 2) / np.mean(error[part] ** 2)) < 3


def test_carried_pixels_are_more_certain_and_rightly_so(case):
    corrector = prism.Corrector(case.mask, preset=FOLLOWING, temporal=True)
    frames = frames_of(case, Shot(0, 3.3).crossing(case.mask))
    first, *_, last = (corrector.with_confidence(frame.damaged, frame.reference) for frame in frames)
    actual = np.sqrt(np.mean((last.frame - frames[-1].truth.astype(float))[case.mask] ** 2))
    assert actual / 2 < last.error[case.mask].mean() < min(2 * actual, first.error[case.mask].mean() / 2)
    assert actual < 0.02 * peak(case.truth)
