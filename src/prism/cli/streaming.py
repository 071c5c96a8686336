"""Working through a stack in constant memory."""

from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm


def progress_bar(items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar on standard error that appears only once the work has taken a second."""
    return tqdm(items, delay=1, **options)


def together(*streams: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    """Like ``zip``, which keeps an old tuple to use again, and with it a whole frame."""
    return map(lambda *items: items, *streams)
