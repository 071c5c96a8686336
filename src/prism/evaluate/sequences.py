"""Scoring video: the same frames corrected one by one and as a sequence."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, takewhile
from typing import Any, NamedTuple

import numpy as np
from natsort import natsorted

import prism
from prism.common.errors import PrismError
from prism.evaluate import clips
from prism.evaluate.cases import Case, CaseFiles, case_random
from prism.evaluate.clips import Shot
from prism.evaluate.confidence import Tally
from prism.evaluate.scores import peak, score
from prism.evaluate.summary import Record, estimate
from prism.evaluate.tables import Table, interval, number

FORMAT, FORMAT_VERSION = "prism-bench-video", 1
SPEEDS, TURNS = (1, 4), (0.1, 0.4)  # pixels and degrees a frame
RECOVERED = 0.5  # dB below a frame that is corrected alone
WAYS = ("alone", "temporal")


class Clip(NamedTuple):
    group: str
    name: str
    frames: Callable[[], Iterable[Case]]
    unscored: int = 0  # frames at the start, which only the temporal corrector sees


def recorded(files: Sequence[CaseFiles], seed: int) -> Iterator[Clip]:
    """Each set is one video, in the order of its names. Without a mask it gets its first frame's cluster."""

    def frames(entries: list[CaseFiles]) -> Iterator[Case]:
        mask = entries[0].load(seed).mask
        for entry in entries:
            case = entry.load(seed)
            if case.mask.shape != mask.shape or (entry.mask and (case.mask != mask).any()):
                raise PrismError(f"{entry.truth}: a video has one size and one mask; for stills use --film")
            yield case._replace(mask=mask)

    for name, members in groupby(files, lambda entry: entry.set):
        entries = natsorted(members, lambda entry: entry.name)
        if len(entries) < 2:
            raise PrismError(f"{entries[0].truth}: one frame is no video; for stills use --film")
        yield Clip(name, name, partial(frames, entries))


def filmed(files: Sequence[CaseFiles], seed: int) -> Iterator[Clip]:
    """Five clips of each still case."""
    for entry in files:
        case, random = entry.load(seed), case_random(entry.set, entry.name, seed)
        pan, turn, walk = random.uniform(*SPEEDS, 3) * np.exp(2j * np.pi * random.random(3))
        shots = {
            "pan": Shot(0, pan).crossing(case.mask),
            "pan and turn": Shot(0, turn, random.uniform(*TURNS) * random.choice([-1, 1])).crossing(
                case.mask
            ),
            "still": Shot(2 * clips.SCORED),
            "passer-by": Shot(2 * clips.SCORED, walk=2 * walk),
        }
        name = f"{entry.set}/{entry.name}"
        for group, shot in shots.items():
            yield Clip(group, name, partial(clips.film, case, shot, random), shot.frames - clips.SCORED)
        other = case._replace(truth=case.truth[::-1, ::-1], reference=case.reference[::-1, ::-1])
        halves = (clips.film(each, Shot(clips.SCORED // 2), random) for each in (other, case))
        yield Clip("cut", name, partial(chain, *halves), clips.SCORED // 2)


def measure(clip: Clip, make: Callable[..., prism.Corrector], tally: Tally) -> Record:
    """Flicker is the mean change of a dead pixel from frame to frame, in 255ths of the full scale."""
    correctors: dict[str, prism.Corrector] = {}
    rows: dict[str, dict[str, list[float]]] = {
        way: {"psnr": [], "seconds": [], "flicker": []} for way in WAYS
    }
    rows["truth"] = {"flicker": []}
    before: dict[str, np.ndarray] = {}
    for index, case in enumerate(clip.frames()):
        correctors = correctors or {way: make(case.mask, temporal=way == "temporal") for way in WAYS}
        if index < clip.unscored:
            correctors["temporal"](case.damaged, case.reference)
            continue
        fills = {"truth": case.truth}
        for way, corrector in correctors.items():
            start = time.perf_counter()
            result = corrector.with_confidence(case.damaged, case.reference)
            rows[way]["seconds"].append(time.perf_counter() - start)
            rows[way]["psnr"].append(score(case.truth, result.frame, case.mask).psnr)
            fills[way] = result.frame
        tally.add(case, result)
        for way, fill in fills.items():
            now = fill[case.mask].astype(float)
            if way in before:
                rows[way]["flicker"].append(np.abs(now - before[way]).mean() * 255 / peak(case.truth))
            before[way] = now
    losses = np.subtract(rows["alone"]["psnr"], rows["temporal"]["psnr"])
    means = {way: {name: float(np.mean(values)) for name, values in row.items()} for way, row in rows.items()}
    recovery = len(list(takewhile(lambda loss: loss > RECOVERED, losses)))
    return {"group": clip.group, "name": clip.name, "frames": len(losses), "frames_behind": recovery, **means}


def report(run: Record, records: Sequence[Record], tally: Tally) -> Record:
    def summary(group: list[Record]) -> Record:
        def mean(way: str, name: str) -> Any:
            return estimate(record[way][name] for record in group)["mean"]

        gains = [record["temporal"]["psnr"] - record["alone"]["psnr"] for record in group]
        return {
            "clips": len(group),
            **{name: {way: mean(way, name) for way in WAYS} for name in ("psnr", "seconds")},
            "gain": estimate(gains) | {"least": min(gains)},
            "flicker": {way: mean(way, "flicker") for way in (*WAYS, "truth")},
            "most_frames_behind": max(record["frames_behind"] for record in group),
        }

    names = dict.fromkeys(record["group"] for record in records)
    groups = {name: summary([record for record in records if record["group"] == name]) for name in names}
    heading = {"format": FORMAT, "version": FORMAT_VERSION, "run": run}
    return heading | {"summary": groups, "confidence": tally.summary(), "clips": records}


def tables(results: Record) -> Iterator[Table]:
    groups = results["summary"]
    cut = f" Frames to recover from a cut: {groups['cut']['most_frames_behind']}." if "cut" in groups else ""
    yield Table(
        "PSNR, dB",
        f"Means over the scored frames, then over clips; ± is the 95% confidence interval.{cut}",
        ["Video", "Clips", "Alone", "Temporal", "Gain", "Least gain"],
        [
            [
                *(name, str(group["clips"]), *map(number, group["psnr"].values())),
                *(interval(group["gain"], sign="+"), number(group["gain"]["least"], sign="+")),
            ]
            for name, group in groups.items()
        ],
    )
    yield Table(
        "Flicker and time",
        "Flicker is the mean change between frames, in 255ths of the full scale. Times include confidence.",
        ["Video", "Alone", "Temporal", "Truth", "Alone, ms", "Temporal, ms"],
        [
            [
                name,
                *map(number, group["flicker"].values()),
                *(f"{1000 * s:,.0f}" for s in group["seconds"].values()),
            ]
            for name, group in groups.items()
        ],
    )
