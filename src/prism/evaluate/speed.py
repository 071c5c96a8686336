"""What ``prism speed`` times: each feature through the API and as a command, beside a peer."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import cycle, starmap
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import prism
from prism.common import extras
from prism.evaluate import rivals, workloads
from prism.evaluate.cases import Case
from prism.evaluate.stopwatch import MOST_ROUNDS, Call, Process
from prism.evaluate.workloads import save

RAW = "--raw-size 640x512 --raw-type uint16"
STACK_FORMATS = {
    "TIFF": "tif",
    "FITS": "fits",
    "ENVI": "img",
    "NPY": "npy",
    "NPZ": "npz",
    "HDF5": "h5",
    "MAT": "mat",
}

# What a user would write in place of `prism correct`.
BIHARMONIC_SCRIPT = """
import cv2
from skimage.restoration import inpaint_biharmonic
frame, mask = (cv2.imread(name, cv2.IMREAD_UNCHANGED) for name in ("truth.png", "mask.png"))
x, y, width, height = cv2.boundingRect(mask)
box = slice(y - 8, y + height + 8), slice(x - 8, x + width + 8)
frame[box] = inpaint_biharmonic(frame[box].astype(float), mask[box] > 0)
cv2.imwrite("out.png", frame)
"""


class Trial(NamedTuple):
    ours: Call | Process
    peer: Call | Process | None = None
    frames: int = 0  # that it works through, where the rate matters
    rounds: int = 2  # the first warms up
    needs: str | None = None  # what is missing, if it cannot run


def calls() -> Iterator[Trial]:
    street = workloads.street()
    sizes = {
        "31×27 cluster in 160×120": workloads.resized((120, 160), (27, 31)),
        "140×128 cluster in 640×512": street,
        "400×360 cluster in 2048×2048": workloads.resized((2048, 2048), (360, 400)),
    }
    for size, case in sizes.items():
        for preset in ("realtime", "best"):
            yield Trial(_repair(f"`{preset}`, {size}", case, preset=preset), _rival(case))

    peer, narrow = _rival(street), workloads.eight_bit()
    yield Trial(
        _repair("`best`, 140×128, 8-bit", narrow),
        _rival(narrow, "PyPatchMatch", rivals.pypatchmatch),
        needs=None if find_spec("patchmatch") else "pip install pypatchmatch",
    )
    yield Trial(_repair("`paper`, 140×128", street, preset="paper"), peer)
    yield Trial(_repair("`realtime` on `golden`, 140×128", street, preset="realtime", engine="golden"), peer)

    yield from _features(street)

    frames, masks = (street.truth, street.reference), workloads.detector()
    bands = [
        _rival(street._replace(truth=frame, mask=mask)) for frame, mask in zip(frames, masks, strict=True)
    ]
    peer = Call("biharmonic", lambda: [band.work() for band in bands])
    for preset in ("realtime", "best"):
        pair = partial(prism.Corrector(*masks, preset=preset).pair, *frames)
        yield Trial(Call(f"`{preset}`, both bands of a detector", pair), peer)
    boxes = [(top, left, 12, 12) for top in range(40, 480, 100) for left in range(40, 620, 80)]
    spotted = street._replace(mask=workloads.defects(street.mask.shape, boxes))
    for preset in ("realtime", "best"):
        ours = _repair(f"`{preset}`, {len(boxes)} clusters of 12×12", spotted, preset=preset)
        yield Trial(ours, _on_one_thread(ours))
    yield Trial(Call("Planning that detector", partial(prism.Corrector, *masks)))


def _features(street: Case) -> Iterator[Trial]:
    """What the second core, a sequence and the expected error each change."""
    ours = _repair("`best`, 140×128", street)
    yield Trial(ours, _on_one_thread(ours))
    footage = [workloads.footage(band, MOST_ROUNDS, pan=1) for band in (street.truth, street.reference)]
    video = list(zip(*footage, strict=True))
    for preset in ("realtime", "best"):
        alone = _repair("each frame alone", street, preset=preset)
        yield Trial(Call(f"`{preset}`, 140×128, temporal", _playing(street, preset, video)), alone, rounds=3)
    corrector = prism.Corrector(street.mask)
    confidence = partial(corrector.with_confidence, street.damaged, street.reference)
    yield Trial(Call("`best`, 140×128, with confidence", confidence), _repair("without", street))


def _playing(case: Case, preset: str, video: Sequence[tuple[np.ndarray, ...]]) -> Callable[[], object]:
    """Each call repairs the next frame. The first, which has no history, is not among them."""
    corrector = prism.Corrector(case.mask, preset=preset, temporal=True)
    repaired = starmap(corrector, cycle(video))
    next(repaired)
    return repaired.__next__


def _on_one_thread(call: Call) -> Call:
    return Call("on one thread", patch.dict(os.environ, PRISM_THREADS="1")(call.work))


def commands(folder: Path) -> Iterator[Trial]:
    """Writes their files into ``folder``."""

    def command(name: str, words: str, **variables: str) -> Process:
        return Process(name, ["-m", "prism", *words.split()], folder, os.environ | variables)

    def correct(name: str, words: str, **variables: str) -> Process:
        return command(f"`correct`, {name}", f"correct {words} --force", **variables)

    street = workloads.street()
    _save_case(folder, street)
    yield Trial(command("`--help`", "--help"), Process("`python -c pass`", ["-c", "pass"], folder))

    script = Process("a biharmonic script", ["-c", BIHARMONIC_SCRIPT], folder)
    one = "truth.png --mask mask.png --reference reference.png -o out.png"
    yield Trial(correct("one PNG, `best`", one), script)
    yield Trial(correct("one PNG, `realtime`", f"{one} --preset realtime"), script)
    cold = correct("one PNG, `best`, first run ever", one, PRISM_CACHE=str(folder / "cache"))
    yield Trial(cold, script, rounds=1)

    for count, preset in ((300, "realtime"), (30, "best")):
        save(folder / "target.raw", street.damaged, count)
        save(folder / "reference.raw", street.reference, count)
        words = f"target.raw --mask mask.png --reference reference.raw -o out.raw {RAW} --preset {preset}"
        yield Trial(correct(f"{count} raw frames, `{preset}`", words), frames=count, rounds=1)
    words += " --temporal --confidence error.raw"
    yield Trial(correct("the same, `--temporal --confidence`", words), frames=count, rounds=1)

    words = f"--mask mask.png --preset realtime {RAW}"
    as_raw = correct("raw", f"target.raw -o out.raw {words}")
    for kind, suffix in STACK_FORMATS.items():
        save(folder / f"stack.{suffix}", street.damaged, 30)
        name = f"30 frames of one band, {kind}"
        yield Trial(correct(name, f"stack.{suffix} -o repaired.{suffix} {words}"), as_raw, 30, rounds=1)

    large = workloads.resized((4096, 4096), (128, 140))
    mask = large.mask | workloads.defects(large.mask.shape, [], workloads.SCATTERED)
    _save_case(folder / "large", large._replace(mask=mask), ".tif")
    words = "large/truth.tif --mask large/mask.tif --reference large/reference.tif -o out.tif"
    yield Trial(correct("4096×4096 TIFF, `best`", words), rounds=1)

    yield from _detecting(folder, street, command)
    yield Trial(command("`plan`", "plan --mask mask.png -o camera.plan --force"))
    _save_case(folder / "case", street)
    yield Trial(command("`bench`, one case", "bench case"), rounds=1)
    yield Trial(command("`accuracy`, one case", "accuracy case --force"), rounds=1)

    needs = _lacking("learned")
    lanczos = command("Lanczos", "enlarge truth.png -o out.png --method lanczos --force")
    enlarge = command("`enlarge`, one PNG, ×2", "enlarge truth.png -o out.png --force")
    yield Trial(enlarge, lanczos, rounds=1, needs=needs)
    fill = correct("one PNG, `tir-fill`", "truth.png --mask mask.png --model tir-fill -o out.png")
    yield Trial(fill, script, rounds=1, needs=needs)
    train = command("`train rlka`, 10 steps", "train rlka video.tif --steps 10 -o rlka.safetensors")
    yield Trial(train, rounds=1, needs=needs)

    needs = _lacking("sim")
    yield Trial(correct("one PNG, `realtime` on `rtl`", f"{one} --preset realtime --engine rtl"), needs=needs)
    yield Trial(command("`export`", "export -o core --force"), rounds=1, needs=needs)


def _detecting(folder: Path, street: Case, command: Callable[[str, str], Process]) -> Iterator[Trial]:
    dead = workloads.detector()[0]
    gain = np.random.default_rng(workloads.SEED).normal(1, 0.01, dead.shape) * ~dead
    for name, level in (("cold", 4000), ("hot", 9000)):
        save(folder / f"{name}.tif", (level * gain + 500).astype(np.uint16), 32)
    save(folder / "video.tif", street.truth, 32, pan=3)
    for name, words, frames in (
        ("two temperatures", "--cold cold.tif --hot hot.tif", 64),
        ("a flat field", "--flat hot.tif", 32),
        ("video", "--video video.tif", 32),
    ):
        detect = command(f"`detect`, {name}, {frames} frames", f"detect {words} -o found.png --force")
        yield Trial(detect, frames=frames, rounds=1)


def _lacking(extra: str) -> str | None:
    return None if extras.installed(extra) else extras.install_command(extra)


def _repair(name: str, case: Case, **options: Any) -> Call:
    return Call(name, partial(prism.Corrector(case.mask, **options), case.damaged, case.reference))


def _rival(case: Case, name: str = "biharmonic", rival: rivals.Rival = rivals.biharmonic) -> Call:
    return Call(name, partial(rival, case.damaged, case.mask, case.reference))


def _save_case(folder: Path, case: Case, suffix: str = ".png") -> None:
    folder.mkdir(exist_ok=True)
    save(folder / f"truth{suffix}", case.truth)
    save(folder / f"reference{suffix}", case.reference)
    save(folder / f"mask{suffix}", case.mask.astype(np.uint8))
