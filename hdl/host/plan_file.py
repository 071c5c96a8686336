"""The plan file: a header, the words that the core reads, and the settings that they were made for.

It is loaded into the core's memory as it is. docs/datasheet.md lists the header's fields.
"""

import hashlib
import json
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from prism.common.errors import PrismError
from prism.common.model import run_keys
from prism.common.plan import Plan, make_plan
from prism.common.settings import Settings
from prism.hdl.host import packing, plan_words
from prism.hdl.host.video import BANDS, WORD_BYTES, check_settings, check_size, fingerprint

MAGIC = b"PRISMPLN"
# A temporal plan has the later version, since it makes the core use memory that firmware must set aside.
STILL_VERSION, VERSION = 1, 2
# Little-endian, as `struct` spells them. The digest is the SHA-256 of all the rest of the file.
HEADER = {
    "magic": "8s",
    "version": "H",
    "width": "H",
    "height": "H",
    "key": "H",
    "build": "H",
    "bands": "H",
    "bytes": "I",
    "words": "I",
    "seed": "I",
    "digest": "32s",
}
_HEADER = struct.Struct("<" + "".join(HEADER.values()))
_DIGEST_AT = _HEADER.size - hashlib.sha256().digest_size
MAX_BYTES = WORD_BYTES << plan_words.INDEX_BITS


def read_header(content: bytes) -> dict[str, Any]:
    return dict(zip(HEADER, _HEADER.unpack_from(content), strict=True))


@dataclass(frozen=True)
class CorePlan:
    """All that the core must know of a detector. With one band's plan, the other band passes through unused.

    Without ``both`` the second band only guides, and its clusters keep the cheap fill.
    """

    plans: tuple[Plan, ...]
    settings: Settings
    seed: int = 0
    both: bool = True
    temporal: bool = False

    def __post_init__(self) -> None:
        check_settings(self.settings, self.temporal)
        check_size(self.shape)
        if not 0 <= self.seed < 2**32:
            raise PrismError(f"the seed must be a whole number from 0 to {2**32 - 1}, not {self.seed}")
        for task in self.tasks:
            packing.check_fits(task.cluster, self.settings)

    @classmethod
    def from_masks(
        cls, masks: Iterable[np.ndarray], settings: Settings, seed: int = 0, temporal: bool = False
    ) -> "CorePlan":
        plans = tuple(make_plan(np.ascontiguousarray(mask, bool), settings) for mask in masks)
        return cls(plans, settings, seed, temporal=temporal)

    @property
    def shape(self) -> tuple[int, int]:
        return self.plans[0].dead.shape

    @property
    def dead(self) -> list[np.ndarray]:
        """Of both of the core's bands."""
        return [*(plan.dead for plan in self.plans), np.zeros(self.shape, bool)][:BANDS]

    @cached_property
    def tasks(self) -> list[plan_words.Task]:
        return plan_words.tasks(self.plans, self.both, self.temporal)

    @cached_property
    def key(self) -> int:
        """For the PLAN_KEY register."""
        return int.from_bytes(hashlib.sha256(self._payloads.tobytes()).digest()[:2], "little")

    @cached_property
    def _payloads(self) -> np.ndarray:
        return plan_words.payloads(self.dead, self.tasks, run_keys(self.seed, self.settings)[0]).astype("<u8")

    def to_bytes(self) -> bytes:
        (height, width), build = self.shape, fingerprint(self.settings)
        words = plan_words.sealed(self._payloads, plan_words.salt(self.shape, self.key, build))
        body = words.astype("<u8").tobytes() + json.dumps(self.settings.stored()).encode()
        body += b" " * (-len(body) % WORD_BYTES)
        length = _HEADER.size + len(body)
        if length > MAX_BYTES:
            raise PrismError(f"the plan would take {length >> 20} MiB, and the core reads {MAX_BYTES >> 20}")
        fields = (width, height, self.key, build, len(self.plans), length, len(words), self.seed)
        start = _HEADER.pack(MAGIC, VERSION if self.temporal else STILL_VERSION, *fields, b"")[:_DIGEST_AT]
        return start + hashlib.sha256(start + body).digest() + body

    @classmethod
    def from_bytes(cls, content: bytes) -> "CorePlan":
        """Raises ``PrismError`` with a cause that follows the file's name."""
        if not content.startswith(MAGIC) or len(content) < _HEADER.size:
            raise PrismError("is not a plan; make one with `prism plan`")
        header, body = read_header(content), content[_HEADER.size :]
        if header["version"] not in (STILL_VERSION, VERSION):
            raise PrismError(
                f"is a plan of version {header['version']}, and this program reads up to {VERSION}"
            )
        if len(content) != header["bytes"]:
            raise PrismError(f"holds {len(content):,} bytes, and its header says {header['bytes']:,}")
        if hashlib.sha256(content[:_DIGEST_AT] + body).digest() != header["digest"]:
            raise PrismError("is damaged: its checksum does not match")
        words = np.frombuffer(body, "<u8", header["words"])
        good = plan_words.good_pixels(words, (header["height"], header["width"]))
        settings = Settings().changed(**json.loads(body[words.nbytes :]))
        plan = cls.from_masks(
            ~good[: header["bands"]], settings, header["seed"], header["version"] == VERSION
        )
        # The core follows the words, and the models follow the masks. They must be the same plan.
        if plan.to_bytes() != content:
            raise PrismError("was made by another release, which plans these masks differently; plan again")
        return plan
