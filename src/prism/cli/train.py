"""Train a learned model on your own intact frames, on a GPU if there is one.

One frame in 16 is held out. Beside OUT go its validation curve (OUT.png) and, until the run ends, a
checkpoint (OUT.checkpoint), from which the same command with --resume goes on.
"""

import argparse
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from prism import models
from prism.cli import file_options
from prism.cli.streaming import progress_bar
from prism.common import extras
from prism.common.errors import PrismError
from prism.files import assorted
from prism.files.output import check_outputs, staged
from prism.files.stack import reading
from prism.learned.catalogue import FUSIONS, RLKA, SCALES, SIZES, TIR_FILL, Design, shipped

if TYPE_CHECKING:
    from prism.files.weights import Weights
    from prism.learned.training import Trainer

LEAST_SIDE = 64
HELD_OUT_EVERY, MOST_HELD_OUT = 16, 24
CURVE_POINTS = 10
CHECKPOINT_SECONDS = 120
STATE = "trainer"  # the one array of a checkpoint


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", choices=SCALES, type=str.lower, metavar="MODEL", help=", ".join(SCALES))
    add("frames", type=Path, nargs="+", metavar="FRAMES", help="folders, stacks or frames, of any sizes")
    add("-o", "--out", type=Path, required=True, help="the weights, such as mine.safetensors")
    add("--scale", type=int, choices=(2, 4), help="of an enlarger (default: 2)")
    add(
        "--size", choices=SIZES, default="small", help="default: small; light is rpt-sr's other published one"
    )
    add("--steps", type=int, metavar="N", help="default: as in the model card")
    add("--seed", type=int, default=0, help="default: 0")
    add(
        "--start",
        metavar="FILE|shipped",
        help="weights to go on from, or for a fusion network its RLKA-Net (default: the shipped one)",
    )
    add("--resume", action="store_true", help="go on from the checkpoint of an interrupted run")
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add("--backbones", type=Path, metavar="DIR", help="holds VGG-19 for tir-fill's published losses")
    add("--force", action="store_true", help="replace existing outputs (never inputs)")
    file_options.add_layout(parser, bands=False)


def run(arguments: argparse.Namespace) -> None:
    design = Design(arguments.model, arguments.scale or SCALES[arguments.model][0], arguments.size)
    steps = design.recipe.steps if arguments.steps is None else arguments.steps
    if steps < 1 or not 0 <= arguments.seed < 2**32:
        raise PrismError(f"--steps must be 1 or more, and --seed from 0 to {2**32 - 1}")
    if arguments.out.is_dir():
        raise PrismError(f"{arguments.out}: is a folder; name a file, such as mine.safetensors")
    extras.require("learned", "prism train")
    from prism.files.weights import Weights, write_weights
    from prism.learned.networks import arrays_of

    stacks = assorted.open_assorted(arguments.frames, file_options.chosen_layout(arguments))
    checkpoint, picture = (Path(f"{arguments.out}.{suffix}") for suffix in ("checkpoint", "png"))
    # A curve among the frames, from this run or another, would be trained on.
    stacks = [stack for stack in stacks if not _is_curve(stack.path)]
    start_file = _start_file(arguments.start, design)
    inputs = [*(file for stack in stacks for file in stack.files), *filter(None, [start_file])]
    if checkpoint.exists() and not (arguments.resume or arguments.force):
        raise PrismError(f"{checkpoint}: is an unfinished run; pass --resume, or --force to start again")
    check_outputs([arguments.out], inputs, force=arguments.force)
    check_outputs([checkpoint, picture], inputs, force=arguments.force or arguments.resume)

    every = assorted.spacing(stacks)
    frames = list(assorted.intact_frames(stacks, LEAST_SIDE, every))
    if len(frames) < 2:
        raise PrismError(f"{arguments.frames[0]}: training needs two frames or more, as one is held out")
    training, held_out = _split(frames)
    trainer = _trainer(arguments, design, steps, training, held_out, start_file)
    record = {
        "steps": steps,
        "seed": arguments.seed,
        "frames": len(training),
        "held_out": len(held_out),
        "frames_crc32": _checksum(frames),
        "start": start_file and start_file.name,
        "baseline": trainer.lesson.baseline,
    }
    record |= _resumed(checkpoint, design, record, trainer) if arguments.resume else _NOT_BEGUN
    thinned = f" (one in {every}, to fit in memory)" * (every > 1)
    counts = f"{len(training):,} frames{thinned}, {len(held_out)} held out"
    print(f"Training a {design} on {trainer.device}: {counts}", flush=True)
    _train(trainer, Weights(design, {}, record), checkpoint, picture)
    write_weights(arguments.out, Weights(design, arrays_of(trainer.network), record))
    checkpoint.unlink(missing_ok=True)
    print(f"{arguments.out}: {steps:,} steps in {record['seconds'] / 60:.1f} minutes; the curve is {picture}")


_NOT_BEGUN = {"seconds": 0.0, "processor_seconds": 0.0, "curve": ()}


def _is_curve(path: Path) -> bool:
    return path.suffix == ".png" and any(path.with_suffix(each).is_file() for each in ("", ".checkpoint"))


def _split(frames: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    stride = max(HELD_OUT_EVERY, -(-len(frames) // MOST_HELD_OUT))
    first = min(stride // 2, len(frames) - 1)
    return [frame for index, frame in enumerate(frames) if index % stride != first], frames[first::stride]


def _checksum(frames: Sequence[np.ndarray]) -> int:
    return zlib.crc32(np.array([zlib.crc32(frame.tobytes()) for frame in frames], "<u4").tobytes())


def _start_file(start: str | None, design: Design) -> Path | None:
    if start == "shipped":
        return shipped(design.model, design.scale)
    if start is None and design.model in FUSIONS:
        if design.size != "small":
            raise PrismError(f"a {design} needs a trained RLKA-Net of its size; pass that as --start")
        return shipped(RLKA, design.scale)
    return None if start is None else Path(start)


def _trainer(
    arguments: argparse.Namespace,
    design: Design,
    steps: int,
    training: list[np.ndarray],
    held_out: list[np.ndarray],
    start_file: Path | None,
) -> "Trainer":
    from prism import backbones
    from prism.evaluate.clusters import simulate_cluster
    from prism.files.weights import read_weights
    from prism.learned import lessons, networks
    from prism.learned.training import Trainer, choose_device

    device = choose_device(arguments.device)
    network = networks.seeded(design, arguments.seed)
    if start_file:
        start = read_weights(start_file)
        models.network_of(start, start_file)  # checks them
        inner = design.model in FUSIONS and start.design == Design(RLKA, design.scale, design.size)
        if not inner and (start.design.model, start.design.size) != (design.model, design.size):
            raise PrismError(f"{start_file}: holds a {start.design}, from which a {design} cannot start")
        networks.start_from(network.rlka if inner else network, start.arrays)
    lesson: Any
    if design.model == TIR_FILL:
        vgg = backbones.vgg(19, arguments.backbones) if design.recipe.published else None
        lesson = lessons.FillingLesson(design, training, held_out, simulate_cluster, vgg)
    else:
        lesson = lessons.EnlargingLesson(design, training, held_out)
    return Trainer(network, lesson, steps, arguments.seed, device)


def _resumed(checkpoint: Path, design: Design, record: dict[str, Any], trainer: "Trainer") -> dict[str, Any]:
    from prism.files.weights import read_weights

    saved = read_weights(checkpoint)
    if saved.design != design:
        raise PrismError(f"{checkpoint}: is of a {saved.design}, not of a {design}")
    for name, value in record.items():
        if saved.training.get(name) != value:
            raise PrismError(f"{checkpoint}: its run had {name} {saved.training.get(name)}, not {value}")
    with reading(checkpoint, "is damaged"):
        trainer.restore(saved.arrays[STATE].tobytes())
        return {name: saved.training[name] for name in _NOT_BEGUN}


def _train(trainer: "Trainer", run: "Weights", checkpoint: Path, picture: Path) -> None:
    """Take the remaining steps, and keep the run's record, its checkpoint and its curve up to date."""
    from prism.evaluate.curve import draw_curve
    from prism.files.weights import write_weights

    record, losses = run.training, []
    points = {-(-trainer.steps * point // CURVE_POINTS) for point in range(1, CURVE_POINTS + 1)}
    clocks = {"seconds": time.monotonic, "processor_seconds": time.process_time}
    origins = {name: clock() - record[name] for name, clock in clocks.items()}

    def save() -> None:
        record.update({name: round(clock() - origins[name], 1) for name, clock in clocks.items()})
        write_weights(checkpoint, run._replace(arrays={STATE: np.frombuffer(trainer.state(), np.uint8)}))

    save()  # a folder that cannot be written stops the run now
    with progress_bar(total=trainer.steps, initial=trainer.done, unit="step", disable=None) as bar:
        while trainer.done < trainer.steps:
            losses.append(trainer.step())
            bar.update()
            if trainer.done in points:
                point = {"step": trainer.done, "loss": float(np.mean(losses)), "gain": trainer.validate()}
                record["curve"], losses = [*record["curve"], point], []
                line = "step {step:,}: loss {loss:.4f}, held-out PSNR {gain:+.3f} dB".format(**point)
                tqdm.write(f"{line} over {record['baseline']}")
                with staged(picture) as temporary:
                    draw_curve(str(run.design), record["baseline"], record["curve"]).savefig(temporary)
            if (
                trainer.done in points
                or time.monotonic() - origins["seconds"] > record["seconds"] + CHECKPOINT_SECONDS
            ):
                save()
