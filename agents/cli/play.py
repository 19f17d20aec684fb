"""`checkers play`."""

import random
import sys
from collections import deque
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from tyro.conf import Positional, arg

from agents.cli.measuring import Networks, VariantName

if TYPE_CHECKING:
    from checkers_env import pdn

_Side = Literal["black", "white", "random"]


@dataclass
class Command:
    """Play against an agent. Type moves like 11-15, and 'help' for the commands.

    An agent is random, greedy, alphabeta:N, pretrained, the path of a run, a checkpoint or a .py
    file, or module:attribute. A trained agent searches with @6, @mcts256 or @0.1s after its name.
    """

    agent: Annotated[Positional[str | None], arg(metavar="[AGENT]")] = None
    """Your opponent. The default is the game's shipped agent with search."""
    color: Annotated[_Side | None, arg(metavar="{black,white,random}")] = None
    """Your side. The default is the side to move."""
    seconds: Annotated[float | None, arg(metavar="SECONDS")] = None
    """How long a trained agent searches for each move: 1 for the default opponent."""
    fen: Annotated[str | None, arg(metavar="FEN")] = None
    """Start from this position, such as B:W14,23:B1,9."""
    resume: Annotated[Path | None, arg(metavar="FILE")] = None
    """Go on with the last game in this PDN file."""
    variant: VariantName = None
    """american, american-6x6, russian, brazilian or international. By default the game of the
    agent or of the resumed file."""
    network: Networks = field(default_factory=list)
    """The class of your own network, for a run that trained one."""
    forced_capture: bool = True
    """Whether a player who can capture must."""
    seed: Annotated[int | None, arg(metavar="N")] = None
    """For the coin toss and the ties of a built-in opponent."""

    def run(self) -> None:
        from agents import specs
        from agents.cli.terminal.dialogue import Dialogue
        from agents.cli.terminal.game import PERSON, CasualGame
        from agents.evaluation.arena import common_variant
        from checkers_env import Board, Color, pdn
        from checkers_env.support.checks import whole_number

        if self.seed is not None:
            whole_number("--seed", self.seed, 0, sys.maxsize)
        game = self._resumed()
        known = [] if game is None else [(str(self.resume), game.start())]
        variant = common_variant(self.variant, known)
        name = self.agent
        seconds = self.seconds
        if name is None:
            name = "pretrained"
            seconds = 1.0 if seconds is None else seconds
        opponent: Any = specs.resolve(name, seed=self.seed, network=self.network, variant=variant)
        variant = common_variant(self.variant, [*known, (name, opponent)])
        if game is None:
            rules = replace(variant.rules, forced_capture=self.forced_capture)
            game = pdn.Game.from_start(Board(self.fen, rules=rules, variant=variant))
        if not game.moves and game.start().outcome():
            raise ValueError(f"the game is already over in {game.start().fen()}")

        if self.color == "random":
            color = random.Random(self.seed).choice(list(Color))
        elif self.color:
            color = Color[self.color.upper()]
        else:
            seats = (side for side in Color if game.tags.get(side.name.title()) == PERSON)
            color = next(seats, game.end().turn)

        if seconds is not None:
            if not hasattr(opponent, "with_search"):
                raise ValueError("--seconds is for a trained agent with no @ in its name")
            opponent = opponent.with_search(seconds=seconds)
        Dialogue(CasualGame(opponent, name, color, game.end())).run()

    def _resumed(self) -> "pdn.Game | None":
        from checkers_env import pdn

        if self.resume is None:
            return None
        if self.fen is not None or not self.forced_capture:
            raise ValueError("--resume takes the position and the rules from its file")
        if last := deque(pdn.read(self.resume, variant=self.variant or "any"), maxlen=1):
            return last[0]
        raise ValueError(f"there is no game to resume in {self.resume}")
