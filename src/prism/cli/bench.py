"""Score the repair of a folder of cases, beside other methods.

CASES holds SET/target/, SET/reference/ and SET/mask/, or one such set, or the files truth.png,
reference.png and mask.png. Targets are intact. Where there are no masks, clusters are drawn from the seed.
"""

import argparse
import json
from pathlib import Path

from tqdm import tqdm

import prism
from prism.cli import bench_learned, bench_video, options
from prism.common.ablations import ablations
from prism.common.settings import Settings
from prism.evaluate import confidence, enlargement, page, sequences
from prism.evaluate.benchmark import Benchmark, compile_report
from prism.evaluate.cases import CaseFiles, find_cases
from prism.evaluate.methods import (
    ABLATION,
    OURS,
    Method,
    learned_methods,
    prism_method,
    reference_methods,
    rival_methods,
)
from prism.evaluate.summary import Record
from prism.evaluate.tables import Table, headline, tables
from prism.files.output import check_outputs, staged


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cases", type=Path, metavar="CASES", help="the folder of cases")
    options.add_settings(parser)
    options.add_engine(parser)
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the settings and every score")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write a page with pictures, worst first")
    parser.add_argument("--force", action="store_true", help="replace reports that exist")
    parser.add_argument("--every", type=positive, default=1, metavar="N", help="take every Nth case only")
    parser.add_argument(
        "--repeats", type=positive, default=1, metavar="N", help="time the fastest of N fills"
    )
    more = parser.add_argument_group("slower additions")
    more.add_argument(
        "--slow-rivals", action="store_true", help="Huang's completion, and FSR and PyPatchMatch if installed"
    )
    more.add_argument("--ablations", action="store_true", help="the preset with each of its parts removed")
    more.add_argument(
        "--useless-references",
        action="store_true",
        help="the loss with a dark, saturated, noisy or unrelated reference, against none",
    )
    bench_video.add_arguments(parser)
    bench_learned.add_arguments(parser)


def positive(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return value


def run(arguments: argparse.Namespace) -> None:
    if arguments.temporal or arguments.film:
        _score_videos(arguments)
    elif arguments.enlarge:
        _score_enlargers(arguments)
    else:
        _score_repairs(arguments)


def _score_videos(arguments: argparse.Namespace) -> None:
    report = bench_video.score_videos(arguments, _checked_cases(arguments))
    for table in sequences.tables(report):
        print(_text(table), end="\n\n")
    print(confidence.described(report["confidence"]))
    _write_json(arguments.json, report)


def _score_enlargers(arguments: argparse.Namespace) -> None:
    report = bench_learned.score_enlargers(arguments)
    print(_text(enlargement.table(report)))
    for name, reason in report["absent"].items():
        print(f"Absent: {name} {reason}")
    _write_json(arguments.json, report)


def _checked_cases(arguments: argparse.Namespace) -> list[CaseFiles]:
    files = find_cases(arguments.cases)
    outputs = [path for path in (arguments.json, arguments.html) if path]
    inputs = [
        arguments.settings,
        arguments.weights,
        *(path for case in files for path in (case.truth, case.reference, case.mask)),
    ]
    check_outputs(outputs, filter(None, inputs), force=arguments.force)
    return files


def _score_repairs(arguments: argparse.Namespace) -> None:
    files, settings = _checked_cases(arguments), options.chosen_settings(arguments)
    # A corrector with nothing to repair checks the choices, and says which engine is the default.
    engine = prism.Corrector([[False]], preset=settings, engine=arguments.engine, seed=arguments.seed).engine
    benchmark = Benchmark(files[:: arguments.every], arguments.seed)
    methods, absent = _methods(arguments, benchmark, settings)
    judge = bench_learned.judge(arguments)

    megabytes = {
        method.name: benchmark.warm(method)
        for method in tqdm(methods, "warming up", unit="method", leave=False, disable=None)
    }
    pictured = [method.name for method in methods if method.kind in page.PICTURED_KINDS]
    cases, pictures, tally = [], [], confidence.Tally()
    outcomes = benchmark.run(methods, arguments.repeats)
    for outcome in tqdm(outcomes, "scoring", len(benchmark.files), unit="case", leave=False, disable=None):
        cases.append(outcome.record)
        tally.add_fill(outcome.case, outcome.fills[methods[0].name], settings)
        if judge:
            judge.add(outcome, pictured)
        if arguments.html:
            pictures.append(page.crops(outcome, pictured))
    choices = {"folder": arguments.cases.resolve().name, "engine": engine}
    choices |= {name: getattr(arguments, name) for name in ("preset", "seed", "every", "repeats")}
    report = compile_report(choices, methods, megabytes, absent, cases) | {"confidence": tally.summary()}
    if judge:
        judge.complete(report)

    simulated = sum(case["simulated"] for case in cases)
    print(
        f"Cases: {len(cases)}. Simulated clusters: {simulated}. Engine: {engine}. Seed: {arguments.seed}.\n"
    )
    for table in tables(report):
        print(_text(table), end="\n\n")
    print("Absent", *(f"  {name}: {reason}" for name, reason in report["absent"].items()), "", sep="\n")
    print(confidence.described(report["confidence"]), headline(report), sep="\n")
    _write_json(arguments.json, report)
    if arguments.html:
        _write(arguments.html, page.render(report, pictures))


def _methods(
    arguments: argparse.Namespace, benchmark: Benchmark, settings: Settings
) -> tuple[list[Method], dict[str, str]]:
    repair = settings, arguments.engine, arguments.seed
    name = f"PRISM {arguments.preset}" + (", changed" if arguments.settings else "")
    rivals, absent = rival_methods(
        slow=arguments.slow_rivals, eight_bit=benchmark.eight_bit, seed=arguments.seed
    )
    learned, lacking = learned_methods(arguments.weights)
    methods = [prism_method(name, OURS, *repair), *rivals, *learned]
    if arguments.ablations:
        rows = ablations(arguments.preset, settings).items()
        methods += [
            prism_method(label, ABLATION, row, arguments.engine, arguments.seed) for label, row in rows
        ]
    if arguments.useless_references:
        methods += reference_methods(benchmark.files, *repair)
    return methods, absent | lacking


def _text(table: Table) -> str:
    rows = [table.header, *table.rows]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  " + "   ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows)
    return "\n".join([table.title, *lines, f"  {table.note}"])


def _write_json(path: Path | None, report: Record) -> None:
    if path:
        _write(path, json.dumps(report, indent=1, allow_nan=False) + "\n")


def _write(path: Path, text: str) -> None:
    with staged(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="replace")
    print(f"Wrote {path}")
