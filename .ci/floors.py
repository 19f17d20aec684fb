"""Print pip constraints that hold each required package at the oldest version allowed.

PyTorch is left out: PyPI has its old releases only with several gigabytes of CUDA libraries.
"""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    name, floor = re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()
    if name != "torch":
        print(f"{name}=={floor}")
