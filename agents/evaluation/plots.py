"""Charts of results. They leave pyplot and its global state alone."""

import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from agents.evaluation.faults import Fault
from agents.evaluation.match import MatchResult
from agents.evaluation.ratings import Rating

if TYPE_CHECKING:
    from agents.tournaments.entrants import Snapshot
from checkers_env.rendering import plain

_BLUE, _GREY = "#1d5fd1", "#8a8f98"
_MAX_LABEL = 40


class _Chart(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain `Figure` only once pyplot has been used."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def ratings(by_name: Mapping[str, Rating], anchor: str | None, faults: Sequence[Fault]) -> Figure:
    figure, axes = new_chart(1.3 + 0.4 * len(by_name))
    elos = [rating.elo for rating in by_name.values()]
    rows = np.arange(len(elos))
    reaches = _reaches(elos, [rating.interval for rating in by_name.values()])
    axes.axvline(0, color=_GREY, linewidth=0.8)
    axes.errorbar(elos, rows, xerr=reaches, fmt="o", color=_BLUE, capsize=4, markersize=5)
    axes.set_yticks(rows, [label(name, faults) for name in by_name])
    axes.set_ylim(len(elos) - 0.5, -0.5)
    axes.set(title="Ratings, with 95% intervals", xlabel=_scale(anchor))
    return figure


def progress(
    by_name: Mapping[str, Rating],
    snapshots: Mapping[str, "Snapshot"],
    anchor: str | None,
    faults: Sequence[Fault],
) -> Figure:
    """A curve for each run, and a level line for each other entrant."""
    figure, axes = new_chart(4.0)
    lines, runs = [], list(dict.fromkeys(snapshot.run for snapshot in snapshots.values()))
    for run in runs:
        points = sorted((s.steps, by_name[name]) for name, s in snapshots.items() if s.run == run)
        steps = [steps for steps, _ in points]
        [line] = axes.plot(steps, [rating.elo for _, rating in points], "o-", markersize=4)
        lows, highs = zip(*(rating.interval for _, rating in points), strict=True)
        axes.fill_between(steps, lows, highs, color=line.get_color(), alpha=0.2, linewidth=0)
        lines.append(line)
    for name, (elo, _) in by_name.items():
        if name not in snapshots:
            axes.axhline(elo, color=_GREY, linewidth=0.8, linestyle="--")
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


def ladder(
    name: str,
    own: Mapping[str, MatchResult],
    random: Mapping[str, MatchResult],
    faults: Sequence[Fault],
) -> Figure:
    figure, axes = new_chart(4.0)
    rungs = np.arange(len(own))
    axes.axhline(0.5, color=_GREY, linewidth=0.8, linestyle="--")
    lines = []
    for matches, color in ((random, _GREY), (own, _BLUE)):
        scores = [match.score for match in matches.values()]
        reaches = _reaches(scores, [match.score_interval for match in matches.values()])
        bars = axes.errorbar(rungs, scores, reaches, fmt="o-", color=color, capsize=3)
        lines.append(bars.lines[0])
    labels = [label(name, faults), "a random player"]
    figure.legend(lines[::-1], labels, loc="outside lower center", ncols=2, frameon=False)
    axes.set_xticks(rungs, list(own), rotation=30, horizontalalignment="right")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(title="Score against each opponent, with 95% intervals", ylim=(-0.03, 1.03))
    return figure


def new_chart(height: float) -> tuple[Figure, Axes]:
    figure = _Chart(figsize=(7, height), dpi=100, layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def _reaches(
    values: Sequence[float], intervals: Sequence[tuple[float, float]]
) -> list[list[float]]:
    reaches: list[list[float]] = np.abs(np.transpose(intervals) - values).tolist()
    return reaches


def label(name: str, faults: Sequence[Fault] = ()) -> str:
    text = plain(name)
    text = text if len(text) <= _MAX_LABEL else "..." + text[3 - _MAX_LABEL :]
    if forfeits := sum(fault.player == name for fault in faults):
        text += f" (forfeits: {forfeits:,})"
    return text.replace("$", r"\$")  # two dollar signs would start a formula
