import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def released():
    """`released(name)` is a table of what the releases did."""
    files = Path(__file__).with_name("files")
    return lambda name: json.loads((files / f"{name}.json").read_text())
