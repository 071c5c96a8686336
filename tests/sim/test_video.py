"""The realtime preset through the whole core, on one build."""

import numpy as np
import pytest

import prism
from prism.hdl.host.cycles import estimate
from prism.hdl.host.plan_file import CorePlan
from prism.hdl.host.video import VideoFormat
from prism.sim import engine, video
from prism.sim.video_vectors import drifting_scene, scene

REALTIME = prism.Settings()


def detector(shape, clusters):
    """Scattered defects, a dead line, and an ellipse for each of (band, top, left, height, width)."""
    dead = np.random.default_rng(0).random((2, *shape)) < 0.003
    dead[0, shape[0] // 5] = True
    y, x = np.indices(shape)
    for band, top, left, height, width in clusters:
        dead[band] |= np.hypot((y - top + 0.5) / height - 0.5, (x - left + 0.5) / width - 0.5) < 0.5
    return dead


def correctors(dead, **options):
    return [
        prism.Corrector(*dead, preset="realtime", engine=name, seed=3, **options) for name in ("rtl", "fixed")
    ]


@pytest.fixture(autouse=True)
def no_bare_engine(monkeypatch):
    monkeypatch.delattr(engine, "fill")


def test_a_whole_frame_equals_the_model():
    dead = detector((512, 640), [(0, 240, 50, 128, 140), (1, 270, 170, 30, 40), (1, 490, 610, 30, 40)])
    bands = scene((512, 640), VideoFormat())[0] * ~dead
    steps = []
    rtl, fixed = correctors(dead, progress=lambda done, total: steps.append((done, total)))
    repaired = rtl.pair(*bands)
    assert steps[-1] == (512, 512) and rtl.cycles > 640 * 512
    np.testing.assert_array_equal(repaired, fixed.pair(*bands))


@pytest.mark.parametrize(("dtype", "guide"), [("uint8", None), ("int16", "uint8"), (">u2", "int8")])
def test_any_counts_with_or_without_a_reference(dtype, guide):
    dead = detector((45, 51), [(0, 20, 20, 14, 16), (1, 0, 0, 20, 14)])
    bands = [
        (band / 2**16 * 2 ** np.iinfo(kind).bits + np.iinfo(kind).min).astype(kind)
        for band, kind in zip(scene((45, 51), video.SIMULATED)[0], (dtype, guide), strict=True)
        if kind
    ]
    through_core, modelled = (corrector(*bands) for corrector in correctors(dead))
    assert through_core.dtype == np.dtype(dtype)
    np.testing.assert_array_equal(through_core, modelled)


def test_what_the_core_cannot_take_is_left_to_the_bare_engine():
    counts = np.zeros((40, 40), np.uint16)
    assert video.takes([counts], REALTIME)
    for frame, settings in (
        (counts.astype(float), REALTIME),
        (counts.astype(np.int32), REALTIME),
        (counts[:7], REALTIME),
        (counts, REALTIME.changed(edge_prior=True)),
    ):
        assert not video.takes([frame], settings)


def test_a_source_that_is_too_fast_gives_no_rate():
    plan = CorePlan.from_masks(detector((48, 48), [(0, 20, 20, 14, 16)]), REALTIME)
    with pytest.raises(video.TooFast):
        video.run(plan, scene(plan.shape, VideoFormat()), 6, period=5000)


def check_prediction(dead):
    rate, predicted = video.measure(dead, REALTIME), estimate(CorePlan.from_masks(dead, REALTIME))
    assert predicted.period == pytest.approx(rate.period, rel=0.05)
    assert predicted.words_read == pytest.approx(rate.words_read, rel=0.05)
    assert predicted.words_written == pytest.approx(rate.words_written, rel=0.05)
    return rate


@pytest.mark.parametrize("clusters", [[], [(0, 60, 20, 24, 30)]], ids=["input_bound", "engine_bound"])
def test_the_rate_is_predicted(clusters):
    check_prediction(detector((128, 160), clusters))


@pytest.mark.slow
@pytest.mark.parametrize(
    "clusters",
    [
        [(0, 200, 200, 160, 160)],
        [(0, 200, 200, 80, 80)],
        [(0, 200, 200, 108, 108)],
        [(k % 2, 20 + 40 * k, 50 * k, 10, 10) for k in range(12)],
        [(k % 2, 20 + 60 * k, 70 * k, 10, 10) for k in range(7)],
    ],
    ids=["largest", "memory_bound", "balanced", "many_small", "several_small"],
)
def test_whole_frames_back_to_back_at_the_predicted_rate(clusters):
    rate = check_prediction(detector((512, 640), clusters))
    assert rate.latency < 2 * rate.period


def test_the_rtl_engine_hands_the_simulated_history_from_frame_to_frame():
    frames, dead = drifting_scene((40, 44), VideoFormat(), 3), np.zeros((2, 40, 44), bool)
    dead[0, 12:24, 14:27] = dead[1, 30:38, 2:11] = True
    rtl, fixed = (
        prism.Corrector(*dead, preset="realtime", engine=name, temporal=True) for name in ("rtl", "fixed")
    )
    for frame in frames:
        np.testing.assert_array_equal(rtl.pair(*frame), fixed.pair(*frame))
    with pytest.raises(prism.PrismError, match="whole counts"):
        rtl(frames[0, 0] / 2)
