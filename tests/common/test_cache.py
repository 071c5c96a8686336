import os
import time

import pytest

from prism.common.cache import UNUSED_DAYS, cache_folder, in_use
from prism.common.errors import PrismError


def test_a_relative_override_is_made_absolute_and_created(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PRISM_CACHE", "here")
    assert cache_folder("models") == tmp_path / "here" / "models"
    assert (tmp_path / "here" / "models").is_dir()


def test_a_cache_that_cannot_be_made_names_the_override(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PRISM_CACHE", str(tmp_path / "file"))
    with pytest.raises(PrismError, match="PRISM_CACHE"):
        cache_folder("models")


def test_only_entries_that_have_long_lain_unused_are_removed(tmp_path):
    used, recent, folder, file = "a" * 16, "b" * 16, "c" * 16, "d" * 24 + ".v"
    for name in (used, recent, folder):
        (tmp_path / name).mkdir()
        (tmp_path / name / "kernel").touch()
    for name in (file, "adder.v"):
        (tmp_path / name).touch()
    for path in tmp_path.iterdir():
        os.utime(path, (time.time() - 86400 * (UNUSED_DAYS + (-1 if path.name == recent else 1)),) * 2)
    in_use(tmp_path / used)
    in_use(tmp_path / recent)
    assert {path.name for path in tmp_path.iterdir()} == {used, recent, "adder.v"}
