"""Where compiled models, simulators and tools are kept between runs."""

import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from prism.common.errors import PrismError

UNUSED_DAYS = 30
_DIGEST = re.compile(r"[0-9a-f]{16,24}(\.(v|draft))?")  # no other name is ever removed


def cache_folder(name: str) -> Path:
    """The folder `name`, created if need be, under $PRISM_CACHE or else the user's cache.

    Everything in it can be made again, so deleting it is always safe.
    """
    root = os.environ.get("PRISM_CACHE") or platformdirs.user_cache_dir("prism-fpga", appauthor=False)
    folder = Path(root).expanduser().absolute() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PrismError(f"{folder}: {error.strerror}; set PRISM_CACHE to a writable folder") from error
    return folder


def in_use(entry: Path) -> Path:
    """Marks a file or folder that is named by a digest, and removes its like that have long lain unused."""
    with suppress(OSError):  # another process may be doing the same, or the cache may be read-only
        os.utime(entry)
        for other in entry.parent.iterdir():
            if _DIGEST.fullmatch(other.name) and time.time() - other.lstat().st_mtime > UNUSED_DAYS * 86400:
                (shutil.rmtree if other.is_dir() else os.unlink)(other)
    return entry
