"""Train each algorithm by the command line, and report its speed, memory and learning curve.

python benchmarks/training.py runs/benchmark --plot docs/images/learning.png
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import tyro
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from agents.training.curve import OPPONENTS

NAMES = {"expert": "expert iteration", "ppo": "PPO"}


def train(out: Path, algo: str, minutes: float) -> None:
    command = [sys.executable, "-m", "agents", "train", f"--out={out}", f"--minutes={minutes}"]
    _, status, usage = os.wait4(subprocess.Popen([*command, f"--algo={algo}"]).pid, 0)
    if status:
        sys.exit(f"{NAMES[algo]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{NAMES[algo]}: peak memory {peak / 1e6:,.0f} MB")


def main(out: tyro.conf.Positional[Path], minutes: float = 5, plot: Path | None = None) -> None:
    """A run that is already in OUT/expert or OUT/ppo is reported, and not trained again."""
    figure = Figure(figsize=(9, 3), layout="constrained")
    panels = figure.subplots(1, len(OPPONENTS), sharey=True)
    for algo, name in NAMES.items():
        if not (out / algo).exists():
            train(out / algo, algo, minutes)
        rows = [json.loads(row) for row in (out / algo / "metrics.jsonl").read_text().splitlines()]
        print(f"{name}: {rows[-1]['steps']:,} steps in {rows[-1]['cpu_seconds']:.0f} CPU seconds")
        scored = [row for row in rows if "scores" in row]
        for axes, opponent in zip(panels, OPPONENTS, strict=True):
            scores = [row["scores"][opponent] for row in scored]
            axes.plot([row["cpu_seconds"] for row in scored], scores, ".-", label=name)
            axes.set(title=f"against {opponent}", xlabel="CPU seconds", ylim=(-0.02, 1.02))
            axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("score of the bare policy")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].legend(loc="lower right", frameon=False)
    if plot:
        figure.savefig(plot, dpi=100)


if __name__ == "__main__":
    tyro.cli(main)
