"""The parts of `prism bench` that concern the learned models."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from prism import enlargers
from prism.common import extras
from prism.common.errors import PrismError
from prism.evaluate import enlargement
from prism.evaluate.cases import SMALLEST_FRAME
from prism.evaluate.scores import peak
from prism.evaluate.summary import Record
from prism.files import assorted
from prism.files.output import check_outputs
from prism.files.sources import SELF_DESCRIBED
from prism.learned.catalogue import ENLARGERS, SCALES
from prism.learned.upsamplers import FILTERS

if TYPE_CHECKING:
    from prism.evaluate.perceptual import Judge

_FOR_ENLARGING = {"cases", "enlarge", "weights", "json", "force", "every"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("learned models").add_argument
    add("--perceptual", action="store_true", help="add LPIPS and FID; fetches 620 MB of backbones once")
    add("--backbones", type=Path, metavar="DIR", help="a folder that holds them, in place of the model hub")
    add(
        "--enlarge",
        type=int,
        choices=enlargers.DEFAULTS,
        help="score the enlargers at this scale instead; CASES may then be any frames",
    )
    add("--weights", type=Path, metavar="FILE", help="score these from `prism train` too")
    parser.set_defaults(default_of=parser.get_default)


def judge(arguments: argparse.Namespace) -> "Judge | None":
    if not arguments.perceptual:
        if arguments.backbones:
            raise PrismError("--backbones needs --perceptual")
        return None
    extras.require("learned", "--perceptual")
    from prism.evaluate.perceptual import Judge

    return Judge(arguments.backbones)


def score_enlargers(arguments: argparse.Namespace) -> Record:
    for name, value in vars(arguments).items():
        if name not in _FOR_ENLARGING and value != arguments.default_of(name):
            raise PrismError(f"--{name.replace('_', '-')} is for repairs, so it does not go with --enlarge")
    stacks = assorted.open_assorted([arguments.cases], SELF_DESCRIBED)
    inputs = [arguments.weights, *(file for stack in stacks for file in stack.files)]
    check_outputs(filter(None, [arguments.json]), filter(None, inputs), force=arguments.force)

    scale = arguments.enlarge
    networks = [name for name in ENLARGERS if scale in SCALES[name]]
    absent = {}
    if not extras.installed("learned"):
        absent[", ".join(networks)] = f"need the learned extra: {extras.install_command('learned')}"
    methods = {name: enlargers.choose(name, scale) for name in (*FILTERS, *([] if absent else networks))}
    if arguments.weights:
        own = enlargers.choose(None, scale, arguments.weights)
        methods[f"{own.method} ({arguments.weights.name})"] = own

    cases: list[Record] = []
    paths = [stack.path for stack in stacks for _ in range(stack.count)][:: arguments.every]
    frames = zip(paths, assorted.intact_frames(stacks, SMALLEST_FRAME, arguments.every), strict=True)
    for path, frame in tqdm(frames, "scoring", len(paths), unit="frame", leave=False, disable=None):
        if peak(frame) == 0:
            raise PrismError(f"{path}: is flat, so it has no scale for a score")
        if not cases:
            enlargement.score_frame(frame, methods)  # warms up
        short = path.relative_to(arguments.cases) if arguments.cases in path.parents else Path(path.name)
        cases.append({"name": short.as_posix(), "results": enlargement.score_frame(frame, methods)})
    run = {"folder": arguments.cases.resolve().name, "scale": scale, "every": arguments.every}
    return enlargement.compile_report(run, cases) | {"absent": absent}
