"""Charts of results. They leave pyplot and its global state alone."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from agents.evaluation.faults import Fault
from agents.evaluation.match import MatchResult
from checkers_env.rendering import plain

BLUE = "#1d5fd1"
GREY = "#8a8f98"
_MAX_LABEL = 40


class _Chart(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain `Figure` only once pyplot has been used."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def ladder(
    name: str,
    own: Mapping[str, MatchResult],
    random: Mapping[str, MatchResult],
    faults: Sequence[Fault],
) -> Figure:
    figure, axes = new_chart(4.0)
    rungs = np.arange(len(own))
    axes.axhline(0.5, color=GREY, linewidth=0.8, linestyle="--")
    lines = []
    for matches, color in ((random, GREY), (own, BLUE)):
        scores = [match.score for match in matches.values()]
        reaches = error_bars(scores, [match.score_interval for match in matches.values()])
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


def error_bars(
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
