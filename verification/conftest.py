from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reports():
    """Where the slow runs leave what they measured."""
    folder = Path(__file__).parents[1] / "build" / "verification"
    folder.mkdir(parents=True, exist_ok=True)
    return folder
