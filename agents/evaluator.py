"""The small network that scores the leaves of a search. `agents.search` compiles it."""

from typing import Any

import torch
from torch import Tensor, nn

from checkers_env.support.checks import brief, whole_number

FEATURES = 128  # four kinds of piece on 32 squares
WIDTH, HIDDEN = 256, 32
MAX_PHASES = 8


class Evaluator(nn.Module):
    """Scores a position with no capture pending."""

    def __init__(self, width: int = WIDTH) -> None:
        super().__init__()
        self.first = nn.Linear(FEATURES, width)
        self.second = nn.Linear(width, HIDDEN)
        self.last = nn.Linear(HIDDEN, 1)
        # What each kind of piece is worth. It starts at nothing, and is learned like the rest.
        self.material = nn.Parameter(torch.zeros(4))

    def forward(self, squares: Tensor) -> Tensor:
        """`[B, 128] -> [B]`, a score whose tanh is the value."""
        hidden = self.second(self.first(squares).relu_()).relu_()
        score: Tensor = self.last(hidden)[:, 0] + squares @ self.material.repeat_interleave(32)
        return score


class PhasedEvaluator(nn.Module):
    """An `Evaluator` for each phase of the game, the endgame first."""

    def __init__(self, width: int, phases: int) -> None:
        super().__init__()
        self.phases = nn.ModuleList(Evaluator(width) for _ in range(phases))

    def forward(self, squares: Tensor) -> Tensor:
        last = len(self.phases) - 1
        phase = phase_of(squares.sum(1).long(), len(self.phases)).clamp(0, last)
        score = squares.new_zeros(len(squares))
        for index, evaluator in enumerate(self.phases):
            score[phase == index] = evaluator(squares[phase == index])
        return score


def phase_of(pieces: Any, phases: int) -> Any:
    """Splits 4 to 21 pieces evenly among the phases. Other counts fall outside: clip them."""
    return (pieces - 4) * phases // 18


def new_evaluator(*, width: int = WIDTH, phases: int = 1) -> Evaluator | PhasedEvaluator:
    if whole_number("evaluator_width", width, 64, 2048) % 64:  # vector loops have no remainder
        raise ValueError(f"evaluator_width must be a multiple of 64, not {brief(width)}")
    phases = whole_number("phases", phases, 1, MAX_PHASES)
    return Evaluator(width) if phases == 1 else PhasedEvaluator(width, phases)


def evaluator_of(network: nn.Module) -> Evaluator | PhasedEvaluator | None:
    found = getattr(network, "evaluator", None)
    return found if isinstance(found, Evaluator | PhasedEvaluator) else None


def phases_of(evaluator: nn.Module) -> list[Evaluator]:
    return [module for module in evaluator.modules() if isinstance(module, Evaluator)]
