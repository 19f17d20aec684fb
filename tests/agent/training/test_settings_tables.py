"""A table of the manual that is headed by a class of settings lists its fields and defaults."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

import agents
from agents.training.algorithms import ALGORITHMS

MANUAL = "\n".join(path.read_text() for path in Path(__file__).parents[3].glob("docs/*.md"))
TABLES = dict(re.findall(r"^\| `(\w+)` \| Default \|.*\n.*\n((?:\|.*\n)+)", MANUAL, re.M))


def shown(default):
    """As a table has it. A default that takes words to explain is left to the last column."""
    if isinstance(default, bool) or (isinstance(default, str) and default):
        return str(default)
    return f"{default:,.10g}" if isinstance(default, int | float) else "none"


@pytest.mark.parametrize(
    "name", ["TrainConfig", "League", *(kind.__name__ for kind, _ in ALGORITHMS.values())]
)
def test_a_table_has_every_setting_and_its_default(name):
    listed = {}
    for row in TABLES[name].splitlines():
        settings, defaults = (cell.strip() for cell in row.split("|")[1:3])
        settings = re.findall(r"`(\w+)`", settings)
        defaults = defaults.split(", ") if defaults else ["none"] * len(settings)
        listed.update(zip(settings, defaults, strict=True))
    assert listed == {each.name: shown(each.default) for each in fields(getattr(agents, name))}
