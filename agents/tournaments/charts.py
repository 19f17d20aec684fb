"""The charts of a tournament: its ratings by rank, or against the steps of training."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from agents.evaluation.faults import Fault
from agents.evaluation.plots import BLUE, GREY, error_bars, label, new_chart
from agents.evaluation.ratings import Rating
from agents.tournaments.entrants import Snapshot

_MAX_NAMED = 64  # a larger field is drawn by rank


def ratings(by_name: Mapping[str, Rating], anchor: str | None, faults: Sequence[Fault]) -> Figure:
    named = len(by_name) <= _MAX_NAMED
    figure, axes = new_chart(1.3 + 0.4 * len(by_name) if named else 6.0)
    elos = [rating.elo for rating in by_name.values()]
    ranks = np.arange(len(elos)) + 1
    reaches = error_bars(elos, [rating.interval for rating in by_name.values()])
    axes.axvline(0, color=GREY, linewidth=0.8)
    if named:
        axes.errorbar(elos, ranks, xerr=reaches, fmt="o", color=BLUE, capsize=4, markersize=5)
        axes.set_yticks(ranks, [label(name, faults) for name in by_name])
    else:
        axes.errorbar(elos, ranks, xerr=reaches, fmt=".", color=BLUE, ecolor=GREY, elinewidth=0.4)
        axes.set_ylabel("Rank")
    axes.set_ylim(len(elos) + 0.5, 0.5)
    axes.set(title="Ratings, with 95% intervals", xlabel=_scale(anchor))
    return figure


def progress(
    by_name: Mapping[str, Rating],
    snapshots: Mapping[str, Snapshot],
    anchor: str | None,
    faults: Sequence[Fault],
) -> Figure:
    """A curve for each run, and a level line for each other entrant."""
    figure, axes = new_chart(4.0)
    lines = []
    runs = list(dict.fromkeys(snapshot.run for snapshot in snapshots.values()))
    for run in runs:
        points = sorted((s.steps, by_name[name]) for name, s in snapshots.items() if s.run == run)
        steps = [steps for steps, _ in points]
        [line] = axes.plot(steps, [rating.elo for _, rating in points], "o-", markersize=4)
        lows, highs = zip(*(rating.interval for _, rating in points), strict=True)
        axes.fill_between(steps, lows, highs, color=line.get_color(), alpha=0.2, linewidth=0)
        lines.append(line)
    for name, (elo, _) in by_name.items():
        if name not in snapshots:
            axes.axhline(elo, color=GREY, linewidth=0.8, linestyle="--")
            place = axes.get_yaxis_transform()
            axes.text(1.01, elo, label(name, faults), transform=place, va="center", size="small")
    of_runs = [f._replace(player=snapshots[f.player].run) for f in faults if f.player in snapshots]
    labels = [label(run, of_runs) for run in runs]
    figure.legend(lines, labels, loc="outside lower center", ncols=3, frameon=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(title="Ratings, with 95% intervals", xlabel="Steps", ylabel=_scale(anchor))
    return figure


def _scale(anchor: str | None) -> str:
    return f"Elo above {'the middle of the field' if anchor is None else label(anchor)}"
