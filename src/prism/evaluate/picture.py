"""One picture of a repair: the frames above, and the cluster close up below."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps, style
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Rectangle
from PIL import Image

from prism.evaluate.cases import Case
from prism.evaluate.page import grey_range
from prism.evaluate.scores import around, peak

SIGNATURE = "prism demo"  # stored in the picture, so that a later run knows it may replace it
MARGIN = 28
ACCENT, DEAD = "#4fd6ff", "#aab3bf"
ERROR_SCALE = 0.25  # of the truth's span; fixed, so that two pictures can be compared


@style.context(["default", "dark_background"])
def draw_repair(path: Path, case: Case, repaired: np.ndarray, title: str, caption: str) -> None:
    """Write a PNG of the damaged frame, the reference, the repair, the truth and the error."""
    near = around(case.mask, MARGIN)
    thermal = {
        "cmap": colormaps["inferno"].with_extremes(bad=DEAD),
        "norm": Normalize(*grey_range(case.truth)),
    }
    panels = {
        "Damaged": (np.ma.array(case.truth, mask=case.mask), thermal),
        "Reference (SWIR)": (
            case.reference,
            {"cmap": "gray", "norm": Normalize(*grey_range(case.reference))},
        ),
        "Repaired": (repaired, thermal),
        "Truth": (case.truth, thermal),
        "Error": (
            np.abs(repaired.astype(float) - case.truth),
            {"cmap": "viridis", "norm": Normalize(0, ERROR_SCALE * peak(case.truth))},
        ),
    }
    figure = Figure(
        figsize=(16, 9.1),
        dpi=120,
        facecolor="#101216",
        layout=ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.12),
    )
    figure.suptitle(title, fontsize=20, fontweight="bold")
    figure.supxlabel(caption, fontsize=13, color="#c5ccd6")
    grid = figure.add_gridspec(2, 1, height_ratios=(1.45, 1))
    above, below = (figure.add_subfigure(grid[row], facecolor="none") for row in range(2))

    for axes, label in zip(above.subplots(1, 3), list(panels)[:3], strict=True):
        image, colours = panels[label]
        axes.imshow(image, **colours)
        rows, columns = near
        corner = (columns.start - 0.5, rows.start - 0.5)
        axes.add_patch(Rectangle(corner, *case.mask[near].shape[::-1], fill=False, color=ACCENT, linewidth=1))
        axes.set_title(label, fontsize=15)
    for axes, (label, (image, colours)) in zip(below.subplots(1, 5), panels.items(), strict=True):
        shown = axes.imshow(image[near], interpolation="nearest", **colours)
        if label in ("Reference (SWIR)", "Error"):
            axes.contour(case.mask[near], [0.5], colors=ACCENT, linewidths=0.7)
        axes.set_title(label, fontsize=13)
    for axes in figure.axes:
        axes.set_axis_off()
    below.colorbar(shown, cax=axes.inset_axes((1.03, 0, 0.04, 1)), label="counts", extend="max")
    figure.savefig(path, format="png", metadata={"Software": SIGNATURE}, facecolor=figure.get_facecolor())


def is_demo_picture(path: Path) -> bool:
    """Whether ``path`` is a picture or an animation that the demo wrote."""
    try:
        with Image.open(path) as picture:
            return (
                picture.info.get("Software") == SIGNATURE or picture.info.get("comment") == SIGNATURE.encode()
            )
    except OSError:
        return False
