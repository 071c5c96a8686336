"""The error to expect of each repaired pixel, from the repaired frame alone, so it serves every engine.

A fill errs where the scene is busy, and more so far from the rim. The expected error is a product of powers
of a few such signs. ``prism.evaluate.confidence.fit`` finds the powers.
"""

from collections.abc import Iterator

import numpy as np

from prism.common.constants import SPAN
from prism.common.frame import Band, neighbourhoods
from prism.common.model import Places
from prism.common.plan import Cluster, can_guide
from prism.golden.normalise import in_units, unit_scale
from prism.golden.priors.window import blur, continued, distance_to
from prism.golden.small_defects import KERNEL

# Those of the five roughnesses add up to 1, so that the error scales as the frame does.
POWERS = {
    "constant": 0.67,
    "fine roughness here": 0.31,
    "middle roughness nearby": -0.65,
    "coarse roughness nearby": 0.43,
    "fine roughness of the rim": 0.52,
    "middle roughness of the surroundings": 0.39,
    "depth": 0.24,
    "closeness of the rim": -0.64,
    "share of good pixels nearby": -0.09,
    "warmth": 0.19,
    "roughness of the reference, over that of its surroundings": 0.13,
}
SMALL_DEFECT_FACTOR = 0.69  # of the spread of the neighbours that mend a pixel
LEAST_ROUGHNESS, LEAST_GUIDE_ROUGHNESS = 0.6, 2.5  # units


def expected_error(band: Band, reference: Band | None, carried: dict[object, np.ndarray]) -> np.ndarray:
    """A root mean square, and zero at good pixels. ``carried`` has each cluster's own, by name."""
    error = np.zeros(band.frame.shape, np.result_type(band.frame.dtype, np.float32))
    for places, spread in neighbour_spreads(band):
        error[places] = SMALL_DEFECT_FACTOR * spread
    for cluster in band.plan.clusters:
        window, missing = error[cluster.window], cluster.hole
        if (measured := carried.get(cluster.name)) is not None:
            missing = missing & np.isnan(measured)
            np.copyto(window, measured, where=cluster.hole & ~missing)
        if missing.any():
            logarithms, gain = signs(cluster, band, reference, missing)
            window[missing] = np.exp(logarithms @ list(POWERS.values())) / gain
    return error


def neighbour_spreads(band: Band) -> Iterator[tuple[Places, np.ndarray]]:
    """Small defects in batches, and how far the pixels that mended each lie from it."""
    for places, around, good in neighbourhoods(band.plan):
        mended = band.frame[places].astype(float)[:, None]
        differences = np.where(good, band.frame.ravel()[around], mended) - mended
        yield places, np.sqrt(np.average(differences**2, axis=1, weights=good * KERNEL))


def signs(
    cluster: Cluster, band: Band, reference: Band | None, missing: np.ndarray
) -> tuple[np.ndarray, float]:
    """The logarithms of each missing pixel's signs, as ``POWERS`` lists them, and the units to a count."""
    pixels, good = band.frame[cluster.window], band.known(cluster)
    known, scale = good | cluster.hole & ~missing, unit_scale(pixels, good)
    target, guide = (
        continued(in_units(pixels, known | missing, scale), known | missing),
        np.zeros_like(good, "f"),
    )
    if reference is not None and can_guide(alive := reference.known(cluster), good):
        other = reference.frame[cluster.window]
        guide = continued(in_units(other, alive, unit_scale(other, alive)), alive)

    def of_known(energy: np.ndarray, sigma: float) -> np.ndarray:
        # Deep in a large hole no blur reaches a known pixel, and their plain mean stands in.
        return (blur(energy * known, sigma) + 1e-4 * energy[known].mean()) / (blur(known, sigma) + 1e-4)

    fine, middle, coarse = ((target - blur(target, sigma)) ** 2 for sigma in (1, 3, 8))
    energies = (blur(fine, 1.5), blur(middle, 5), blur(coarse, 5), of_known(fine, 3), of_known(middle, 12))
    shapes, depth = (guide - blur(guide, 3)) ** 2 + LEAST_GUIDE_ROUGHNESS**2, distance_to(known)[missing]
    columns = [
        np.ones_like(depth),
        *(np.log(energy[missing] + LEAST_ROUGHNESS**2) / 2 for energy in energies),
        np.log(depth),
        1 / depth,
        np.log(blur(known, 2)[missing] + 0.02),
        np.arcsinh((target[missing] - np.median(target[known])) * 2 / SPAN),
        np.log(blur(shapes, 2) / of_known(shapes, 12))[missing] / 2,
    ]
    return np.column_stack(columns), scale[1]
