"""From the GUI's `level` to the limits of one search."""

from agents.search.analysis import MAX_NODES, MAX_SECONDS, Limits
from checkers_env.support.checks import brief

_LARGEST = 1e18
_SHORTEST = 0.001  # seconds
_HORIZON = 30  # the moves that the clock is shared among, at most
_OVERHEAD = 0.02  # seconds that a move costs beyond its search, here and in the GUI

Level = dict[str, float]


def read_level(arguments: dict[str, str]) -> Level:
    """The numbers that a `level` line gives. `infinite` is the longest time for a move."""
    level: Level = {"move-time": MAX_SECONDS} if "infinite" in arguments else {}
    for name in arguments.keys() & {"depth", "nodes", "move-time", "moves", "time", "inc"}:
        lowest = -_LARGEST if name == "time" else 0  # a GUI takes the increment off beforehand
        try:
            level[name] = float(arguments[name])
        except ValueError:
            raise ValueError(f"{name} must be a number, not {brief(arguments[name])}") from None
        if not lowest <= level[name] <= _LARGEST:
            raise ValueError(f"{name} is out of range: {brief(arguments[name])}")
    return level


def limits_of(level: Level) -> Limits:
    times = [level["move-time"]] if "move-time" in level else []
    if "time" in level:
        times.append(_share_of_clock(level))
    return Limits(
        seconds=min(max(min(times), _SHORTEST), MAX_SECONDS) if times else None,
        nodes=min(max(int(level["nodes"]), 1), MAX_NODES) if "nodes" in level else None,
        depth=max(int(level["depth"]), 1) if "depth" in level else None,
    )


def _share_of_clock(level: Level) -> float:
    """An even share of the time to come, and never half of what is on the clock now."""
    increment = level.get("inc", 0)
    on_clock = level["time"] + increment  # the increment is added before the move
    moves = min(int(level.get("moves", 0)) or _HORIZON, _HORIZON)
    share = (on_clock + (moves - 1) * increment) / moves
    return min(share, on_clock / 2) - _OVERHEAD
