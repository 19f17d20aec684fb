"""`checkers train`."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import tyro

from agents.training.algorithms import ALGORITHMS
from agents.training.run.config import OPPONENTS, TrainConfig
from checkers_env.terms import Rules
from checkers_env.variants import AMERICAN, VARIANTS

if TYPE_CHECKING:
    from rich.console import Console

    from agents.agent import Agent

_SEARCH_DEPTH = 6
_SHORT_RUN_SECONDS = 120  # a shorter run is judged on fewer games, so as not to wait long for that


@dataclass(frozen=True, kw_only=True)
class _Options:
    out: Path
    """The run's folder. It must be new or empty, unless the run is resumed."""
    minutes: float | None = None
    """Train for this long: 5 if --steps is not given either."""
    steps: int | None = None
    """Or for this many hops of self-play. Such a run is reproducible from its seed."""
    algo: Literal[*ALGORITHMS] | None = None  # type: ignore[valid-type]
    """By default the one that trained --init, or else expert, or in other games one that suits."""
    variant: Literal[*VARIANTS] = "american"  # type: ignore[valid-type]
    """The game."""
    network: str | None = None
    """Your own network's class, as module:Class."""
    init: str | None = None
    """Start from this agent's weights and settings: a run, a checkpoint, or pretrained."""
    init_rate: float = TrainConfig.init_rate
    """With --init, the share of the algorithm's learning rate to use."""
    init_warmup: int = TrainConfig.init_warmup
    """With --init, the gradient steps over which the learning rate rises from zero."""
    seed: int = 0
    """Seeds the weights and the games."""
    device: str = "auto"
    """cpu, cuda, cuda:N or mps. auto takes CUDA where there is one."""
    threads: int | None = None
    """CPU threads for each process. By default as many as PyTorch uses, up to 8."""
    tensorboard: bool = False
    """Also log to OUT/tensorboard."""
    resume: bool = False
    """Go on with the run in OUT, under its own settings."""
    auto_resume: bool = False
    """Go on with the run in OUT if there is one, and otherwise start it."""
    opponents: tuple[str, ...] = OPPONENTS
    """The curve's opponents, named as for a match."""
    score_every: int | None = None
    """Steps between the curve's points. By default about a sixteenth of the run."""
    score_games: int | None = None
    """Games against each opponent for one point. By default 200."""
    keep_every: int | None = None
    """Keep the weights in OUT/snapshots after every this many steps."""
    opening: tuple[str, ...] = ()
    """Where self-play starts: two-move, three-move, or FENs."""
    rules: Rules = AMERICAN.rules
    """The defaults shown are American: what is not given follows the variant."""


# Each algorithm adds a group of options under its name, such as `--ppo.epochs`.
_GROUPS = [(name, kind, field(default_factory=kind)) for name, (kind, _) in ALGORITHMS.items()]
Command = make_dataclass("Command", _GROUPS, bases=(_Options,), frozen=True, kw_only=True)
Command.__doc__ = "Train an agent, from nothing by self-play unless told otherwise."


def main(arguments: Sequence[str]) -> None:
    options: Any = tyro.cli(Command, args=arguments, prog="checkers train")
    config = _config(options, arguments)

    from agents.specs import imported
    from agents.training.run.display import new_console
    from agents.training.run.trainer import train

    network = imported(options.network) if options.network else None
    out, seconds = shlex.quote(str(options.out)), [0.0]
    own = f" --network {shlex.quote(options.network)}" if options.network else ""
    try:
        agent = train(
            config, network=network, on_metrics=lambda row: seconds.append(row["seconds"])
        )
    except KeyboardInterrupt as interruption:
        if not interruption.args:
            raise
        advice = f"{interruption}. To go on: checkers train --out {out} --resume{own}"
        raise KeyboardInterrupt(advice) from None
    if os.environ.get("RANK", "0") == "0":
        console = new_console()
        searcher = _print_results(console, agent, short=seconds[-1] <= _SHORT_RUN_SECONDS)
        judge = f"evaluate {out}" if agent.variant is AMERICAN else f"match {out} alphabeta:4"
        console.print(
            f"The run is in {out}, with its learning curve in curve.png. Try next:",
            f"  checkers {judge}{own}",
            f"  checkers play {shlex.quote(f'{options.out}{searcher}')}{own}",
            sep="\n",
            soft_wrap=True,
        )


def _config(options: Any, arguments: Sequence[str]) -> TrainConfig:
    """Only what was typed is passed on, since the rest may come from an earlier run."""
    flags = [each[2:].partition("=")[0].replace("-", "_") for each in arguments if each[:2] == "--"]

    def typed(group: object, prefix: str = "") -> dict[str, Any]:
        values = vars(group).items()
        return {k: v for k, v in values if {prefix + k, f"{prefix}no_{k}"}.intersection(flags)}

    settings, name = typed(options), options.algo or "expert"
    for other, (kind, _) in ALGORITHMS.items():
        if other != name and getattr(options, other) != kind():
            raise ValueError(f"the --{other}.* options need --algo {other}")
    settings.pop("network", None)
    knobs = typed(getattr(options, name), f"{name}.")
    if settings.pop("algo", None) or knobs:
        settings["algo"] = ALGORITHMS[name][0](**knobs)
    if changed := typed(options.rules, "rules."):
        settings["rules"] = Rules(**changed)
    if len(options.opening) == 1:
        settings["opening"] = options.opening[0]
    return TrainConfig(**settings)


def _print_results(console: "Console", agent: "Agent", short: bool) -> str:
    """Play and show the closing matches. Returns the suffix that makes a good opponent of it."""
    from rich.table import Column, Table

    from agents.evaluation.match import match
    from agents.evaluator import evaluator_of

    bouts: list[tuple[str, Any, str]] = [("bare policy", agent, name) for name in OPPONENTS]
    searches = evaluator_of(agent.network) is not None  # other networks would take many minutes
    if searches:
        searcher = agent.with_search(depth=_SEARCH_DEPTH)
        bouts.append((f"depth-{_SEARCH_DEPTH} search", searcher, "alphabeta:8"))
    deck = "two-move" if short else "three-move"
    starts = f"Each {deck} ballot" if agent.variant is AMERICAN else "Random openings"
    counts = (Column(name, justify="right") for name in ("wins", "draws", "losses", "score"))
    table = Table("agent", "opponent", *counts, title=f"{starts} with both colours")
    with console.status("Playing the closing matches"):
        for name, side, opponent in bouts:
            result = match(side, opponent, openings=deck)
            tally = map(str, (result.wins, result.draws, result.losses))
            table.add_row(name, opponent, *tally, f"{result.score:.1%}")
    console.print("", table)
    return f"@{_SEARCH_DEPTH // 2}" if searches else "@mcts64"
