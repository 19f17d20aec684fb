"""Each game's ladder: its rungs, weakest first, with the ratings that define its Elo scale.

benchmarks/ladder.py measures a rung once, and writes it into `FILE`. A released rating never
changes, so that figures from all releases compare; a new rung is rated against the others.
"""

import json
from pathlib import Path

from checkers_env.variants import VARIANTS, Variant

FILE = Path(__file__).with_suffix(".json")
LADDERS: dict[Variant, dict[str, int]] = {
    VARIANTS[name]: rungs for name, rungs in json.loads(FILE.read_bytes()).items()
}
