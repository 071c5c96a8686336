"""Filling the clusters of one frame: in a model, alone or in a sequence, or in the bare cluster engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from prism.common.frame import Band, cut_views, fill_cluster
from prism.common.model import Model
from prism.common.plan import Cluster
from prism.common.sequence import Past, Pasts, next_frame
from prism.common.settings import Settings
from prism.common.threads import ordered_map

Progress = Callable[[int, int], None]
Result = TypeVar("Result")


class Item(NamedTuple):
    cluster: Cluster
    band: Band
    guide: Band | None


Work = list[tuple[int, Item]]  # each with the number of its band


def work(bands: Sequence[Band], both: bool) -> Work:
    """The clusters of the first band, or of both, each guided by the other if there is one."""
    return [
        (number, Item(cluster, band, bands[1 - number] if len(bands) == 2 else None))
        for number, band in enumerate(bands[: 1 + both])
        for cluster in band.plan.clusters
    ]


@dataclass(frozen=True)
class Run:
    model: Model
    settings: Settings
    keys: Sequence[int]
    progress: Progress | None

    def alone(self, work: Work) -> None:
        list(self._each(lambda _, item: fill_cluster(*item, self.model, self.settings, self.keys), work))

    def in_sequence(self, work: Work, pasts: Pasts) -> Pasts:
        """Gives the pasts for the next frame. A cluster that this one lacks is forgotten."""

        def fill(number: int, item: Item) -> Past:
            past = pasts.get((number, item.cluster.name), Past())
            return next_frame(*item, past, self.model, self.settings, self.keys)

        names = [(number, item.cluster.name) for number, item in work]
        return dict(zip(names, self._each(fill, work), strict=True))

    def in_hardware(self, work: Work, port: str | None, waves: Path | None) -> int | None:
        """The host cuts the windows for an engine on a port, or a simulated one, whose cycles it gives."""
        from prism.hdl.host.packing import check_fits

        jobs = []
        for _, item in work:
            check_fits(item.cluster, self.settings)
            for job, paste in cut_views(*item, self.model, self.settings):
                check_fits(item.cluster, self.settings, job.levels)
                jobs.append((job, paste))
        if port is None:
            from prism.sim.engine import fill

            return fill(jobs, self.settings, self.keys, self.progress, waves)
        from prism import board

        board.fill(jobs, self.settings, self.keys, port, self.progress)
        return None

    def _each(self, fill: Callable[[int, Item], Result], work: Work) -> Iterator[Result]:
        for done, result in enumerate(ordered_map(lambda numbered: fill(*numbered), work), 1):
            if self.progress:
                self.progress(done, len(work))
            yield result


def model_of(engine: str) -> Model:
    # Imported late, so that the golden engine waits for numba only if it needs priors.
    if engine == "golden":
        from prism.golden.model import GOLDEN

        return GOLDEN
    from prism.fixed_point.model import FIXED

    return FIXED
