"""From an agent's name, as typed on the command line, to a policy or a player."""

import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import agents
from checkers_env.opponents import Baseline, Player, Policy, as_player, is_policy
from checkers_env.rendering import plain
from checkers_env.support.checks import brief
from checkers_env.variants import VARIANTS, Variant

__all__ = ["resolve"]

Entrant = str | os.PathLike[str] | Policy | Player
Network = str | Callable[..., Any]  # a class or a factory, or its "module:attribute"
Networks = Network | Sequence[Network] | None

_CHOICES = (
    "choose random, greedy, alphabeta:N, pretrained, the path of a run, a checkpoint or a .py "
    "file, or module:attribute; a trained agent searches with @6, @mcts256 or @0.1s"
)
_BASELINE = re.compile(r"\s*(random|greedy|alphabeta(:[^/\\]*)?)\s*", re.IGNORECASE)
_SHIPPED = re.compile(r"pretrained(-[0-9]+)?")
_SEARCHING = re.compile(r"(.+)(@(?:-?[0-9]{1,18}|mcts[0-9]{1,18}|[0-9]*\.?[0-9]+s))")


class LoadError(ValueError):
    """A user's code could not be imported, or holds no bot."""


def resolve(spec: Entrant, *, seed: int | None = None, network: Networks = None) -> Policy | Player:
    """The policy or player that `spec` names. A policy or a player stands for itself.

    A name is tried in this order: a built-in opponent or a shipped agent; a path that exists; any
    of these with `@6` for a search of that depth, `@mcts256` for MCTS or `@0.1s` for the engine;
    `module:attribute`, looked for in the current folder first. An attribute that is a class is
    called with no arguments.

    Args:
        spec: Such as `"alphabeta:4"`, `"runs/first@6"`, `"my_bot.py"` or `"my_bot:policy"`.
        seed: Breaks the ties of a built-in opponent.
        network: For a run that trained your own network: its class, or several to choose from.
    """
    if isinstance(spec, os.PathLike):
        return _from_path(os.fspath(spec), network)
    if not isinstance(spec, str):
        return spec if is_policy(spec) else as_player(spec)
    name, search = split_search(spec)
    agent: Any = _named(name, seed, network)
    if not search:
        player: Policy | Player = agent
    elif not hasattr(agent, "with_search"):
        raise ValueError(
            f"{brief(name)} cannot search: only a trained agent takes @N, @mctsN or @Ns"
        )
    elif search.startswith("@mcts"):
        player = agent.with_mcts(simulations=int(search.removeprefix("@mcts")))
    elif search.endswith("s"):
        player = agent.with_engine(seconds=float(search[1:-1]))
    else:
        player = agent.with_search(depth=int(search[1:]))
    return player


def split_search(spec: str) -> tuple[str, str]:
    """`("runs/first", "@6")`. A path that exists is taken as it stands."""
    found = _SEARCHING.fullmatch(spec)
    return (found[1], found[2]) if found and not _exists(spec) else (spec, "")


def is_built_in(spec: Entrant) -> bool:
    return isinstance(spec, str) and bool(_BASELINE.fullmatch(split_search(spec)[0]))


def is_bot_file(spec: Entrant) -> bool:
    path = os.path.expanduser(spec) if isinstance(spec, str | os.PathLike) else ""
    return path.lower().endswith(".py") and os.path.isfile(path)


def is_users_code(spec: Entrant) -> bool:
    """Whether to load it is to run code that is not this project's."""
    if not isinstance(spec, str | os.PathLike) or is_bot_file(spec):
        return True
    name = split_search(os.fspath(spec))[0]
    return not (is_built_in(name) or _SHIPPED.fullmatch(name) or _exists(name))


def variant_played_by(player: object) -> Variant | None:
    """The one game that it declares, itself or through the agent that it wraps."""
    for each in player, getattr(player, "agent", None):
        variant = getattr(each, "variant", None)
        if isinstance(variant, Variant | str) and str(variant) in VARIANTS:
            return VARIANTS[str(variant)]
    return None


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


def imported(spec: str) -> Any:
    """What `module:attribute` or `path/file.py:attribute` names. The current folder comes first."""
    file, _, attribute = spec.rpartition(":")
    if not _names_an_attribute(spec):
        raise ValueError(f"{brief(spec)} must be module:attribute, such as my_nets:ResNet")
    if os.getcwd() not in sys.path:  # it stays, as the module may import its neighbours later
        sys.path.insert(0, os.getcwd())
    with _loading(spec):
        name = _module_name(file)
        return reduce(getattr, attribute.split("."), import_module(name) if name else _run(file))


def _name_of(entrant: Entrant) -> str:
    if isinstance(entrant, str | os.PathLike):
        return os.fspath(entrant)
    labels = (getattr(entrant, attribute, None) for attribute in ("name", "__name__"))
    return next((label for label in labels if isinstance(label, str)), type(entrant).__name__)


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))


def _named(spec: str, seed: int | None, network: Networks) -> Policy | Player:
    if _BASELINE.fullmatch(spec):
        return Baseline(spec, seed=seed)
    if _SHIPPED.fullmatch(spec) or _exists(spec):
        return _from_path(spec, network)
    if _names_an_attribute(spec):
        return _as_bot(imported(spec), spec)
    raise ValueError(f"unknown agent {brief(spec)}, and there is no such path: {_CHOICES}")


def _from_path(path: str, network: Networks) -> Policy | Player:
    path = os.path.expanduser(path)
    if is_bot_file(path):
        with _loading(path):
            module = _run(path)
        return _as_bot(_bot_in(module, path), path)
    own = _network_for(path, network)
    return agents.load(path, network=own) if own else agents.load(path)


def _network_for(path: str, network: Networks) -> Any:
    """The class that the run at `path` needs, if any. Among several, its name decides."""
    given = [network] if isinstance(network, str) or callable(network) else list(network or ())
    if not given:
        return None
    from agents import checkpoints

    classes = [imported(each) if isinstance(each, str) else each for each in given]
    wanted = checkpoints.read(checkpoints.find(path)).own_network
    if wanted is None or len(classes) == 1:
        return wanted and classes[0]
    fits = [each for each in classes if getattr(each, "__name__", None) == wanted.split(".")[-1]]
    if len(fits) != 1:
        raise ValueError(
            f"{brief(path)} needs one network class called {brief(wanted)}, "
            f"and {brief(given)} has {len(fits)}"
        )
    return fits[0]


def _module_name(file: str) -> str | None:
    name = file.removeprefix("./").removesuffix(".py").replace("/", ".")
    return name if all(word.isidentifier() for word in name.split(".")) else None


def _names_an_attribute(spec: str) -> bool:
    file, _, attribute = spec.rpartition(":")
    is_module = bool(_module_name(file)) or is_bot_file(file)
    return is_module and all(word.isidentifier() for word in attribute.split("."))


def _run(file: str) -> ModuleType:
    """Import a file under a name of its own, so that a `random.py` hides no other module."""
    path = Path(file).expanduser().resolve()
    name = f"bot_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_loader(name, SourceFileLoader(name, str(path)))
    assert spec is not None
    assert spec.loader is not None
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _bot_in(module: ModuleType, file: str) -> object:
    """`bot`, or a function `choose` or `policy`, or else the file's own class with `choose`."""
    names = vars(module)
    if "bot" in names:
        return names["bot"]
    if callable(names.get("choose")):
        return module
    if callable(names.get("policy")):
        return names["policy"]
    classes = {each for each in names.values() if isinstance(each, type)}
    own = [c for c in classes if c.__module__ == module.__name__ and hasattr(c, "choose")]
    if len(own) != 1:
        raise LoadError(
            f"cannot load {plain(file)}: it must define `bot`, `choose(board)`, "
            f"`policy(obs, mask)` or one class with a `choose` method, and has {len(own)} such"
        )
    return own[0]


def _as_bot(found: Any, spec: str) -> Policy | Player:
    with _loading(spec):
        bot: Any = found() if isinstance(found, type) else found
    if is_policy(bot) or isinstance(bot, Player):
        return bot
    raise LoadError(
        f"{plain(spec)} gives {brief(bot)}, but must be a policy (a callable), a player (an object "
        "with a `choose` method), or a class that makes one with no arguments"
    )


@contextmanager
def _loading(spec: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"[:1000]
        raise LoadError(plain(f"cannot load {spec}: {cause}")) from error
