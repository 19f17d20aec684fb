"""From an agent's name, as typed on the command line, to a policy or a player."""

import os
import re
import sys
from collections.abc import Sequence
from functools import reduce
from importlib import import_module
from typing import Any

import agents
from checkers_env.checks import brief
from checkers_env.opponents import Baseline, Player, Policy, as_player, is_policy
from checkers_env.rendering import plain

__all__ = ["resolve"]

Entrant = str | os.PathLike[str] | Policy | Player

_CHOICES = (
    "choose random, greedy, alphabeta:N, pretrained, the path of a run or checkpoint, or "
    "module:attribute; add @N to a trained agent for a search of depth N"
)
_BASELINE = re.compile(r"\s*(random|greedy|alphabeta(:[^/\\]*)?)\s*", re.IGNORECASE)


def resolve(spec: Entrant, *, seed: int | None = None) -> Policy | Player:
    """The policy or player that `spec` names. A policy or a player stands for itself.

    A name is tried in this order: a built-in opponent or `pretrained`; a path that exists; any
    of these with `@N`, for a search of depth N; `module:attribute`, looked for in the current
    folder first. An attribute that is a class is called with no arguments.

    Args:
        spec: Such as `"alphabeta:4"`, `"runs/first@6"` or `"my_bot:policy"`.
        seed: Breaks the ties of a built-in opponent.
    """
    if isinstance(spec, os.PathLike):
        return agents.load(os.fspath(spec))
    if not isinstance(spec, str):
        return spec if is_policy(spec) else as_player(spec)
    searched = re.fullmatch(r"(.+)@(-?[0-9]{1,18})", spec)
    if not searched or os.path.exists(os.path.expanduser(spec)):
        return _named(spec, seed)
    agent = _named(searched[1], seed)
    if not hasattr(agent, "with_search"):
        raise ValueError(f"{brief(searched[1])} cannot search: only a trained agent takes @N")
    player: Player = agent.with_search(depth=int(searched[2]))
    return player


def names_of(entrants: Sequence[Entrant], names: Sequence[str] | None = None) -> list[str]:
    """A different name for each entrant, from `names` if given."""
    if names is None:
        names = [_name_of(entrant) for entrant in entrants]
    elif (
        isinstance(names, str)
        or len(names) != len(entrants)
        or not all(isinstance(name, str) for name in names)
    ):
        raise ValueError(f"names must be a list of {len(entrants)} strings, not {brief(names)}")
    distinct: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" for number in range(2, len(names) + 2))
        distinct.append(next(each for each in (name, *numbered) if each not in distinct))
    return distinct


def _name_of(entrant: Entrant) -> str:
    if isinstance(entrant, str | os.PathLike):
        return os.fspath(entrant)
    labels = (getattr(entrant, attribute, None) for attribute in ("name", "__name__"))
    return next((label for label in labels if isinstance(label, str)), type(entrant).__name__)


def _named(spec: str, seed: int | None) -> Policy | Player:
    if _BASELINE.fullmatch(spec):
        return Baseline(spec, seed=seed)
    if spec == "pretrained" or os.path.exists(os.path.expanduser(spec)):
        return agents.load(os.path.expanduser(spec))
    file, _, attribute = spec.partition(":")
    module = file.removeprefix("./").removesuffix(".py").replace("/", ".")
    if all(word.isidentifier() for word in [*module.split("."), *attribute.split(".")]):
        return _imported(module, attribute)
    raise ValueError(f"unknown agent {brief(spec)}, and there is no such path: {_CHOICES}")


def _imported(module: str, attribute: str) -> Policy | Player:
    spec = f"{module}:{attribute}"
    if os.getcwd() not in sys.path:  # it stays, as the module may import its neighbours later
        sys.path.insert(0, os.getcwd())
    try:
        found = reduce(getattr, attribute.split("."), import_module(module))
        entrant: Any = found() if isinstance(found, type) else found
    except (Exception, SystemExit) as error:
        raise ValueError(plain(f"cannot load {spec}: {type(error).__name__}: {error}")) from error
    if is_policy(entrant) or isinstance(entrant, Player):
        return entrant
    raise ValueError(
        f"{spec} is {brief(entrant)}, but must be a policy (a callable), a player (an object "
        "with a `choose` method), or a class that makes one with no arguments"
    )
