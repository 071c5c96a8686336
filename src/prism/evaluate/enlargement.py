"""Scoring enlargers: each frame is shrunk by antialiased bicubic, enlarged, and compared with itself."""

import time
from collections.abc import Mapping, Sequence

import numpy as np
from skimage.metrics import structural_similarity

from prism.enlargers import Enlargement
from prism.evaluate.scores import peak, psnr
from prism.evaluate.summary import CONFIDENCE, Record, difference, estimate
from prism.evaluate.tables import Table, interval
from prism.learned.enlarging import shrunk

FORMAT, FORMAT_VERSION = "prism-bench-enlarge", 1
BASELINE = "bicubic"


def score_frame(frame: np.ndarray, methods: Mapping[str, Enlargement]) -> Record:
    """Each method's scores over the whole frame, as a file of the frame's type would hold its result."""
    small, truth = shrunk(frame, methods[BASELINE].scale)
    full_scale, results = peak(frame), {}
    for name, method in methods.items():
        start = time.perf_counter()
        result = method.apply(small)
        seconds, errors = time.perf_counter() - start, result.astype(float) - truth
        similarity = structural_similarity(truth.astype(float), result.astype(float), data_range=full_scale)
        scores = {"psnr": psnr(errors, full_scale, frame.dtype), "ssim": float(similarity)}
        results[name] = scores | {"seconds": seconds}
    return results


def compile_report(run: Record, cases: Sequence[Record]) -> Record:
    def row(name: str) -> Record:
        fields = cases[0]["results"][name]
        means = {field: estimate(case["results"][name][field] for case in cases) for field in fields}
        return means | {"gain": difference(cases, name, BASELINE, "psnr")}

    summary = {name: row(name) for name in cases[0]["results"]}
    return {"format": FORMAT, "version": FORMAT_VERSION, "run": run, "summary": summary, "cases": cases}


def table(report: Record) -> Table:
    def cells(row: Record) -> list[str]:
        gain = row["gain"]
        return [
            interval(row["psnr"]),
            interval(row["ssim"], "ssim"),
            interval(gain, "gain", "+"),
            f"{gain['higher']} of {gain['count']}",
            f"{1000 * row['seconds']['mean']:,.1f}",
        ]

    return Table(
        f"Enlarging ×{report['run']['scale']}",
        f"Means over frames; ± is the {CONFIDENCE:.0%} confidence interval. PSNR is in dB.",
        ["Method", "PSNR", "SSIM", "Over bicubic", "Frames higher", "Frame, ms"],
        [[name, *cells(row)] for name, row in report["summary"].items()],
    )
