"""The options of `prism bench` that score video."""

import argparse
from dataclasses import asdict
from functools import partial

from tqdm import tqdm

import prism
from prism.cli import options
from prism.common.errors import PrismError
from prism.evaluate import sequences
from prism.evaluate.cases import CaseFiles
from prism.evaluate.confidence import Tally
from prism.evaluate.summary import Record

_FOR_STILLS = ("html", "slow_rivals", "ablations", "useless_references", "perceptual", "enlarge", "weights")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("video, frame by frame against temporal").add_mutually_exclusive_group()
    add.add_argument("--temporal", action="store_true", help="each set is a video with one mask")
    add.add_argument("--film", action="store_true", help="make pans, turns, cuts and passers-by from stills")


def score_videos(arguments: argparse.Namespace, files: list[CaseFiles]) -> Record:
    for name in _FOR_STILLS:
        if getattr(arguments, name):
            raise PrismError(f"--{name.replace('_', '-')} is for stills; drop it, or --temporal and --film")
    settings = options.chosen_settings(arguments)
    make = partial(prism.Corrector, preset=settings, engine=arguments.engine, seed=arguments.seed)
    engine = make([[False]], temporal=True).engine
    clips = (sequences.filmed if arguments.film else sequences.recorded)(
        files[:: arguments.every], arguments.seed
    )
    tally = Tally()
    records = [
        sequences.measure(clip, make, tally)
        for clip in tqdm(clips, "scoring", unit="clip", leave=False, disable=None)
    ]
    run = {"folder": arguments.cases.resolve().name, "engine": engine, "settings": asdict(settings)}
    run |= {name: getattr(arguments, name) for name in ("preset", "seed", "every", "film")}
    return sequences.report(run, records, tally)
