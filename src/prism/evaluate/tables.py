"""A benchmark's report as tables of text, for the terminal and the page alike."""

from collections.abc import Iterator
from typing import NamedTuple

from prism.evaluate.methods import ABLATION, LIBRARY, NO_REFERENCE, OURS, READING, REFERENCE
from prism.evaluate.summary import METRICS, Record

UNDEFINED = "-"


class Table(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


def names_of(report: Record, *kinds: str) -> list[str]:
    return [name for name, method in report["methods"].items() if method["kind"] in kinds]


def number(value: float | None, metric: str = "psnr", sign: str = "") -> str:
    return UNDEFINED if value is None else f"{value:{sign}.{2 if metric in ('psnr', 'detail') else 3}f}"


def interval(estimate: Record, metric: str = "psnr", sign: str = "") -> str:
    mean = number(estimate["mean"], metric, sign)
    return mean if estimate["margin"] is None else f"{mean} ± {number(estimate['margin'], metric)}"


def headline(report: Record) -> str:
    """Our lead over the best library. Our own readings of other people's methods earn no headline."""
    rows = report["summary"]["all"]["methods"]
    best = max(names_of(report, LIBRARY), key=lambda name: rows[name]["psnr"]["mean"])
    lead, (ours,) = rows[best]["loss"]["psnr"], names_of(report, OURS)
    return (
        f"{ours} scores {number(rows[ours]['psnr']['mean'])} dB: {interval(lead, sign='+')} dB against the "
        f"best library here, {best}. Cases won: {lead['higher']} of {lead['count']}."
    )


def tables(report: Record) -> Iterator[Table]:
    summary = report["summary"]
    rows, compared = summary["all"]["methods"], names_of(report, OURS, LIBRARY, READING)
    confidence = f"± is the {summary['confidence']:.0%} confidence interval"
    yield Table(
        "Scores",
        f"Means over cases; {confidence}. PSNR is in dB. A detail of 1 is as sharp as the scene.",
        ["Method", *METRICS.values()],
        [[name, *(interval(rows[name][metric], metric) for metric in METRICS)] for name in compared],
    )
    if perceptual := report.get("perceptual"):
        yield Table(
            "Perceptual scores",
            "Over each cluster's box; lower is better. These Inception weights are not the original FID's, "
            f"and FID on {perceptual['boxes']} boxes only ranks methods.",
            ["Method", "LPIPS", "FID"],
            [
                [name, interval(row["lpips"], "lpips"), number(row["fid"])]
                for name, row in perceptual["methods"].items()
            ],
        )
    yield _losses(
        report,
        f"Lead of {compared[0]}",
        "Paired case by case. 'Our reading' was written from a summary, and may understate a method.",
        compared[1:],
    )
    if ablations := names_of(report, ABLATION):
        yield _losses(report, "Loss in each ablation", f"{compared[0]} minus the row, paired.", ablations)
    if references := names_of(report, REFERENCE):
        note = (
            f"The repair with no reference minus the row, paired. For '{NO_REFERENCE}', the true one's gain."
        )
        yield _losses(report, "Loss with a useless reference", note, references)
    for title, groups in (("set", summary["by_set"]), ("cluster size, in pixels", summary["by_size"])):
        if len(groups) > 1:
            yield Table(
                f"PSNR by {title}",
                "The number of cases is in brackets.",
                ["Method", *(f"{label} ({group['cases']})" for label, group in groups.items())],
                [
                    [name, *(interval(group["methods"][name]["psnr"]) for group in groups.values())]
                    for name in compared
                ],
            )
    yield Table(
        "Time and memory",
        "Warm wall time. Set-up is done once for a mask. Memory is the peak added on the largest cluster.",
        ["Method", "Frame, ms", "× biharmonic", "Set-up, ms", "Memory, MB"],
        [_costs(name, rows[name], report["methods"][name]["peak_megabytes"]) for name in compared],
    )


def _losses(report: Record, title: str, note: str, names: list[str]) -> Table:
    def cells(row: Record) -> list[str]:
        loss = row["loss"]
        return [
            number(row["psnr"]["mean"]),
            *(interval(loss[metric], metric, "+") for metric in ("psnr", "ssim", "cc", "vif")),
            f"{loss['psnr']['higher']} of {loss['psnr']['count']}",
        ]

    rows = report["summary"]["all"]["methods"]
    header = ["Against", "Its PSNR", "PSNR", "SSIM", "CC", "VIF", "Cases lower"]
    return Table(title, note, header, [[name, *cells(rows[name])] for name in names])


def _costs(name: str, row: Record, megabytes: float | None) -> list[str]:
    return [
        name,
        f"{1000 * row['seconds']['mean']:,.1f}",
        f"{row['time_over_biharmonic']:,.2f}",
        f"{1000 * row['preparation_seconds']['mean']:,.1f}",
        UNDEFINED if megabytes is None else f"{megabytes:,.1f}",
    ]
