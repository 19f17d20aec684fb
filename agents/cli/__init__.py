"""The `checkers` command.

Each subcommand is a module here with a dataclass `Command`, whose fields are its arguments and
whose `run()` does the work. They import torch and Numba inside `run()`, so that `--help` is quick.
"""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

_COMMANDS = {
    "train": "Train an agent by self-play.",
    "match": "Play two agents against each other over a deck of openings.",
    "tournament": "Play a round robin, and rate the players.",
    "evaluate": "Report an agent's strength: ladder, endgames and real games.",
    "play": "Play a game in the terminal.",
}
_HELP = "\n".join(
    [
        "usage: checkers COMMAND [ARGUMENTS]",
        "",
        "Train, compare and play American checkers agents.",
        "",
        *(f"  {name:<12}{summary}" for name, summary in _COMMANDS.items()),
        "",
        "'checkers COMMAND --help' lists a command's arguments.",
    ]
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for bad input, 130 after Ctrl-C."""
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help"):
        print(_HELP)
        return 0
    try:
        if name not in _COMMANDS:
            raise ValueError(f"unknown command {name!r}: choose from {', '.join(_COMMANDS)}")
        import tyro

        command = import_module(f"agents.cli.{name}").Command
        tyro.cli(command, args=arguments, prog=f"checkers {name}").run()
    except KeyboardInterrupt as interruption:
        print(f"checkers: {str(interruption) or 'interrupted'}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader left, as `| head` does; flushing at exit would fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError, FloatingPointError) as error:
        print(f"checkers: {error}", file=sys.stderr)
        return 2
    return 0
