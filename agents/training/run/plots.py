"""Learning curves of several runs, with groups of seeds as a mean and an interval."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter
from numpy.typing import NDArray

from agents.evaluation.plots import label, new_chart
from checkers_env.support.checks import brief, one_of

__all__ = ["plot_runs"]

Run = str | os.PathLike[str]
Row = dict[str, Any]
Floats = NDArray[np.float64]

_AXES = {"steps": ("steps", 1, "steps"), "time": ("seconds", 60, "minutes of training")}
_COLUMNS = 3


def plot_runs(
    runs: Mapping[str, Run | Iterable[Run]] | Iterable[Run] | Run,
    *,
    against: Literal["steps", "time"] = "steps",
    opponents: str | Sequence[str] | None = None,
) -> Figure:
    """The bare policy's score as runs go on, with a panel for each opponent of their curves.

    A group is drawn as the mean of its runs with a 95% interval, over the stretch that all of them
    cover, and each run as a faint line. Runs that are still going can be drawn.

    Args:
        runs: A name for each group of run folders, as in `{"ppo": ["runs/a", "runs/b"]}`. Folders
            given without names are a curve each.
        against: `"steps"` of self-play, or `"time"` spent training.
        opponents: Whose panels to draw. By default those that every run was scored against.
    """
    column, unit, title = _AXES[one_of("against", against, _AXES)]
    groups = _groups(runs)
    rows = {run: _scored_rows(run) for group in groups.values() for run in group}
    panels = _opponents(rows, opponents)

    figure, grid = _grid(len(panels))
    key = [Line2D([], [], **_style(index)) for index in range(len(groups))]
    for axes, opponent in zip(grid, panels, strict=True):
        for index, group in enumerate(groups.values()):
            points = (
                [(row[column] / unit, row["scores"][opponent]) for row in rows[run]]
                for run in group
            )
            _draw_group(axes, [np.array(each).T for each in points], _style(index))
        axes.axhline(0.5, color="grey", linewidth=0.8, linestyle=":")
        axes.set(title=f"against {label(opponent)}", xlabel=title, ylim=(-0.02, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if against == "steps":
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    grid[0].set_ylabel("score")
    names = [
        label(name) + (f" ({len(group)} runs)" if len(group) > 1 else "")
        for name, group in groups.items()
    ]
    figure.legend(key, names, loc="outside lower center", ncols=2, frameon=False)
    figure.set_figheight(figure.get_figheight() + 0.22 * ((len(names) + 1) // 2))
    if any(len(group) > 1 for group in groups.values()):
        figure.suptitle("The mean of each group's runs, with a 95% interval")
    return figure


def _groups(runs: Any) -> dict[str, list[Path]]:
    if not isinstance(runs, Mapping):
        runs = {os.fspath(run): run for run in _folders(runs, "runs")}
    if not runs:
        raise ValueError("there are no runs to plot")
    return {str(name): _folders(group, f"the group {brief(name)}") for name, group in runs.items()}


def _folders(given: object, what: str) -> list[Path]:
    many = isinstance(given, Iterable) and not isinstance(given, str)
    folders: list[Any] = list(given) if many else [given]  # type: ignore[call-overload]
    if not folders or not all(isinstance(each, str | os.PathLike) for each in folders):
        raise ValueError(f"{what} must be one or more run folders, not {brief(folders)}")
    # A run that is named twice would narrow its group's interval.
    return list({Path(each).expanduser().resolve(): Path(each) for each in folders}.values())


def _scored_rows(run: Path) -> list[Row]:
    path = run.expanduser() / "metrics.jsonl"
    if not path.is_file():
        raise FileNotFoundError(f"{run} is not the folder of a run: it has no metrics.jsonl")
    rows = []
    for line in path.read_bytes().splitlines():
        try:
            row = json.loads(line)
        except ValueError:
            continue  # still being written, or cut short by a crash
        if isinstance(row, dict) and {"steps", "seconds"} <= row.keys() and row.get("scores"):
            rows.append(row)
    if not rows:
        raise ValueError(f"the run in {run} has no scores yet")
    return rows


def _opponents(rows: Mapping[Path, list[Row]], asked: str | Sequence[str] | None) -> list[str]:
    scored = {
        run: [name for name in own[0]["scores"] if all(name in row["scores"] for row in own)]
        for run, own in rows.items()
    }
    first, *others = scored.values()
    shared = [name for name in first if all(name in other for other in others)]
    chosen = shared if asked is None else [asked] if isinstance(asked, str) else list(asked)
    if not chosen or not all(name in shared for name in chosen):
        choices = "; ".join(f"{run}: {', '.join(names)}" for run, names in scored.items())
        wanted = brief(asked) if chosen else "any one opponent"
        raise ValueError(f"not every run was scored against {wanted} ({choices})")
    return chosen


def _grid(panels: int) -> tuple[Figure, list[Axes]]:
    columns, rows = min(panels, _COLUMNS), -(-panels // _COLUMNS)
    figure, single = new_chart(0.5 + 3 * rows)
    single.remove()
    figure.set_figwidth(max(7, 3.4 * columns))
    grid = [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, grid


def _style(index: int) -> dict[str, Any]:
    """Matplotlib's ten colours, and then the same with dashes."""
    return {"color": f"C{index % 10}", "linestyle": ("-", "--", ":")[index // 10 % 3]}


def _draw_group(axes: Axes, curves: list[Floats], style: dict[str, Any]) -> None:
    """Each curve is `[x, score]`. Between its points a run is taken to change linearly."""
    if len(curves) == 1:
        axes.plot(*curves[0], marker=".", **style)
        return
    for curve in curves:
        axes.plot(*curve, linewidth=0.6, alpha=0.45, **style)
    grid = np.unique(np.concatenate([x for x, _ in curves]))
    grid = grid[(grid >= max(x[0] for x, _ in curves)) & (grid <= min(x[-1] for x, _ in curves))]
    scores = np.array([np.interp(grid, x, score) for x, score in curves])
    mean = scores.mean(0)
    reach = _students_t(len(curves) - 1) * scores.std(0, ddof=1) / np.sqrt(len(curves))
    low, high = np.clip([mean - reach, mean + reach], 0, 1)
    axes.fill_between(grid, low, high, color=style["color"], alpha=0.18, linewidth=0)
    axes.plot(grid, mean, linewidth=2, **style)


def _students_t(degrees: int) -> float:
    """The multiple of the standard error that covers 95%: 4.3 for three seeds, and not 1.96.

    With `t = sqrt(degrees) * tan(angle)`, the angle's density is `cos(angle) ** (degrees - 1)`.
    """
    edges = np.linspace(0, np.pi / 2, 10_001)
    covered = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (degrees - 1))
    return float(np.sqrt(degrees) * np.tan(np.interp(0.95 * covered[-1], covered, edges[1:])))
