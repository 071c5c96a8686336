"""Pictures of what the correction inferred about a cluster."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import hsv_to_rgb, to_rgba
from matplotlib.figure import Figure

from prism.common.draws import first_key
from prism.common.frame import Band, cut, cut_out, mended
from prism.common.layer import VOID, Layer
from prism.common.model import Model
from prism.common.plan import make_plan
from prism.common.schedule import Step
from prism.common.settings import Settings
from prism.golden.model import GOLDEN
from prism.golden.patches import field_index
from prism.golden.priors import Level, Planes, Priors
from prism.golden.views import study

PICTURES = ("planes", "edges", "labels", "matches")
CLUSTERS = 8  # the largest so many are drawn
ARROWS = 40
PANEL_INCHES = 4.5
HOLE, MEASURED, INFERRED, ANCHOR, VIRTUAL = "white", "#56b4e9", "#ffb000", "#ff3070", "#00e090"
FAMILIES = np.array([MEASURED, INFERRED, VIRTUAL, "#999999"])  # the last is for segments with no point


def picture_names() -> list[str]:
    """Every name that ``explain`` may give."""
    return [f"cluster{rank}-{picture}" for rank in range(1, CLUSTERS + 1) for picture in PICTURES]


def explain(
    frames: Sequence[np.ndarray],
    masks: Sequence[np.ndarray | None],
    settings: Settings,
    model: Model,
    seed: int,
) -> Iterator[tuple[str, Figure]]:
    """Named figures of the largest clusters. `frames` and `masks` are the target's, then the reference's.

    All three priors are drawn, whichever of them the settings use. The matches are those of the first view.
    """

    def bands(model: Model) -> tuple[Band, Band | None]:
        target, *others = (mended(frame, plan, model) for frame, plan in zip(frames, plans, strict=True))
        return target, others[0] if others else None

    plans = [
        make_plan(~np.isfinite(frame) | (False if mask is None else mask != 0), settings)
        for frame, mask in zip(frames, masks, strict=False)
    ]
    exact, own, names = bands(GOLDEN), bands(model), iter(picture_names())
    every_prior = settings.changed(spatial_prior=True, edge_prior=True, texture_prior=True)
    for cluster in sorted(plans[0].clusters, key=lambda each: -np.count_nonzero(each.hole))[:CLUSTERS]:
        window = cut_out(cluster, *exact, GOLDEN, settings).job
        found, absent = study(window, every_prior), np.where(window.flags & VOID, np.nan, 0)
        assert found.priors is not None
        figures = draw_priors(found.priors, window.value + absent, found.guide, cluster.hole)
        job, last = cut(cluster, *own, model, settings)[0], list[Layer]()

        def keep(step: Step, layers: Sequence[Layer], last: list[Layer] = last) -> None:
            last[:] = layers

        model.run(job, settings, first_key(seed, 0), keep)
        figures["matches"] = draw_matches(last[0], window.value + absent)
        top, left, height, width = cluster.box
        for picture in PICTURES:
            figures[picture].suptitle(
                f"The {width}×{height} cluster at row {top}, column {left}", fontsize=11
            )
            yield next(names), figures[picture]


def draw_matches(layer: Layer, target: np.ndarray) -> Figure:
    """Where each site of the finest level copies from."""
    hole, sites = layer.level.hole, layer.level.sites
    target = np.where(hole, np.nan, target)
    figure, (field, arrows) = _panels(
        hole,
        {
            "Offset to each match: hue is direction, colour is length": target,
            "Sources (blue), and the way to some of them": target,
        },
    )
    sites = sites[layer.matched[field_index(layer, sites)]]
    (y, x), (dy, dx) = (2 * sites + 1).T, layer.offsets[field_index(layer, sites)].T
    length = np.hypot(dy, dx)
    shades = [np.arctan2(dy, dx) / (2 * np.pi) % 1, length / length.max(initial=1), np.ones(len(sites))]
    colours = np.zeros((*layer.level.box, 4))
    colours[field_index(layer, sites)] = np.column_stack([hsv_to_rgb(np.transpose(shades)), shades[2]])
    (top, left), (rows, columns) = layer.level.corner, layer.level.box
    edges = (2.0 * left, 2.0 * (left + columns), 2.0 * (top + rows), 2.0 * top)
    field.imshow(colours, extent=edges, interpolation="nearest")
    arrows.scatter(x + dx, y + dy, s=1, color=MEASURED)
    for site in range(0, len(sites), len(sites) // ARROWS + 1):
        arrows.arrow(x[site], y[site], dx[site], dy[site], color=INFERRED, linewidth=0.5, head_width=1.5)
    return figure


def draw_priors(
    priors: Priors, target: np.ndarray, reference: np.ndarray, hole: np.ndarray
) -> dict[str, Figure]:
    """Figures named "planes", "edges" and "labels", from the window that `analyse` was given."""
    target = np.where(hole, np.nan, target)
    return {
        "planes": _planes(priors.planes, target, reference, hole),
        "edges": _edges(priors.levels[0], target, reference, hole),
        "labels": _labels(priors.levels[0], target, hole),
    }


def _panels(hole: np.ndarray, backdrops: dict[str, np.ndarray]) -> tuple[Figure, list[Axes]]:
    """A row of titled grey images, each with the cluster's outline."""
    height = PANEL_INCHES * float(np.clip(hole.shape[0] / hole.shape[1], 0.3, 2)) + 0.6
    figure = Figure(figsize=(PANEL_INCHES * len(backdrops), height), layout="constrained")
    panels = list(figure.subplots(1, len(backdrops)))
    for panel, (title, image) in zip(panels, backdrops.items(), strict=True):
        finite = image[np.isfinite(image)]
        low, high = np.percentile(finite, [1, 99]) if finite.size else (0, 1)
        panel.imshow(image, cmap=colormaps["gray"].with_extremes(bad="black"), vmin=low, vmax=high)
        panel.set_title(title, fontsize=10)
        panel.set_axis_off()
        panel.set_autoscale_on(False)
        rows, columns = (np.arange(-1, side + 1) for side in hole.shape)
        panel.contour(columns, rows, np.pad(hole, 1), [0.5], colors=HOLE, linewidths=0.6)
    return figure, panels


def _overlay(panel: Axes, mask: np.ndarray, colour: str) -> None:
    panel.imshow(mask[..., None] * np.array(to_rgba(colour)), interpolation="nearest")


def _planes(planes: Planes, target: np.ndarray, reference: np.ndarray, hole: np.ndarray) -> Figure:
    offsets = planes.lattice_offsets(0)
    figure, (lines, membership, lattice) = _panels(
        hole,
        {
            f"Line segments, by vanishing point ({len(planes.vanishing_points)})": reference,
            f"Tilted planes ({len(planes) - 1}); uncoloured is fronto-parallel": target,
            f"Lattice offsets at the cluster's centre ({len(offsets)})": target,
        },
    )
    lines.add_collection(LineCollection(list(planes.segments[..., ::-1]), colors=FAMILIES[planes.family]))
    for plane, colour in zip(planes.planes[1:], FAMILIES, strict=False):
        _overlay(membership, np.ones(hole.shape), colour)
        membership.images[-1].set_alpha(0.6 * plane.probability)
    y, x = planes.centre
    for dy, dx in offsets:
        lattice.plot([x, x + dx], [y, y + dy], color=INFERRED, marker="o", markevery=[1], markersize=4)
    return figure


def _edges(level: Level, target: np.ndarray, reference: np.ndarray, hole: np.ndarray) -> Figure:
    figure, (own, other, joined) = _panels(
        hole,
        {
            "Target's edges; real (red) and virtual (green) anchors": target,
            "Reference's edges": reference,
            "Skeleton: measured (blue) and propagated (amber)": target,
        },
    )
    _overlay(own, level.target_edges, MEASURED)
    _overlay(other, level.reference_edges, MEASURED)
    _overlay(joined, level.skeleton, INFERRED)
    _overlay(joined, level.target_edges, MEASURED)
    if level.structure is not None:
        virtual, real = level.structure.virtual.places, level.structure.anchors.points.places
        own.scatter(virtual[:, 1], virtual[:, 0], s=1, color=VIRTUAL)
        own.scatter(real[:, 1], real[:, 0], s=10, color=ANCHOR)
    return figure


def _labels(level: Level, target: np.ndarray, hole: np.ndarray) -> Figure:
    figure, (_, labels, certainty) = _panels(
        hole,
        {
            "Target": target,
            f"Most probable label (of {len(level.posterior)}), and the skeleton": target,
            "Its probability": target,
        },
    )
    labels.imshow(level.labels, cmap="tab20", vmin=-0.5, vmax=19.5, interpolation="nearest")
    _overlay(labels, level.skeleton, "black")
    figure.colorbar(certainty.imshow(level.posterior.max(0), vmin=0, vmax=1), ax=certainty, shrink=0.8)
    return figure
