"""The learning curve: the bare policy's score against fixed opponents as a run goes on."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from agents.specs import Networks
from agents.training.run.config import TrainConfig
from agents.training.run.opponents import opponent_of
from checkers_env.openings import random_openings
from checkers_env.opponents import Policy
from checkers_env.rendering import plain
from checkers_env.variants import AMERICAN, variant_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GAMES = 200  # against each opponent, for one point of the curve
_LONGEST_GAME = 5000  # hops, since a run's rules may have no draws


class Curve:
    """Scores a policy against a run's opponents. Making one checks that they can play."""

    def __init__(self, config: TrainConfig, network: Networks) -> None:
        variant = variant_of(config.variant)
        self._games = config.score_games or GAMES
        opening: Any = "three-move"
        if variant is not AMERICAN:
            opening = random_openings(100, variant=variant, rules=config.rules)
        self._options = {"variant": variant.name, "rules": config.rules, "opening": opening}
        self._opponents: dict[str, Any] = {}
        for label, spec in dict(config.opponents).items():
            self._opponents[label] = opponent_of(spec, config, network)
            _games_against(self._opponents[label], 2, self._options)[0].close()

    def scores(self, policy: Policy) -> dict[str, float]:
        return {
            label: score_against(policy, opponent, self._games, **self._options)
            for label, opponent in self._opponents.items()
        }


def score_against(policy: Policy, opponent: Any, games: int, **options: Any) -> float:
    """A quick score from 0 to 1, over random openings, which are the same every time."""
    envs, obs, info = _games_against(opponent, games, options)
    playing = np.ones(games, bool)
    total = 0.0
    while playing.any():
        actions = info["action_mask"].argmax(1)  # finished boards play on, but no longer count
        actions[playing] = policy(obs[playing], info["action_mask"][playing])
        obs, rewards, over, cut_off, info = envs.step(actions)
        total += rewards[playing].sum()
        playing &= ~(over | cut_off)
    return float(total / games + 1) / 2


def _games_against(opponent: Any, games: int, options: dict[str, Any]) -> tuple[Any, Any, Any]:
    options = {"opening": "three-move", **options}
    envs = gymnasium.make_vec(
        "checkers_env:Checkers-v0",
        games,
        opponent=opponent,
        color="alternate",
        max_episode_steps=_LONGEST_GAME,
        **options,
    )
    return envs, *envs.reset(seed=0)


def draw(metrics: list[dict[str, Any]]) -> "Figure":
    """Score against time, from the rows of `metrics.jsonl`."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    rows = [row for row in metrics if "scores" in row]
    minutes = [row["seconds"] / 60 for row in rows]
    opponents = list(rows[-1]["scores"]) if rows else []
    lines = [
        axes.plot(minutes, [row["scores"].get(name, np.nan) for row in rows], ".-")[0]
        for name in opponents
    ]
    labels = [plain(name).replace("$", r"\$") for name in opponents]  # or `$` starts a formula
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle=":")
    axes.set(xlabel="minutes of training", ylabel="score", ylim=(-0.02, 1.02))
    axes.set_title("The bare policy against fixed opponents")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    if lines:
        axes.legend(lines, labels, loc="lower right", frameon=False)
    return figure
