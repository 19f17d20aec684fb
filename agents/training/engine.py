"""The engine teaches its own evaluator: it plays itself, and the evaluator learns what it finds.

A position's target blends its own search with the later ones of its game, and so in the end with
the result. Once the endgame tables cover a position, their value is the target. The policy is not
touched.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from agents.evaluator import required_evaluator
from agents.networks import ExpertNet, WithEvaluator
from agents.search.engine.teacher import Teacher, teaching_tables
from agents.training.algorithms import EngineSelfPlay, ExpertIteration
from agents.training.learner import Context, Learner, decay
from agents.training.parts import losses, targets
from agents.training.parts.samples import Samples, joined, newest
from agents.training.parts.selfplay import SelfPlay, any_legal, at
from agents.training.parts.soap import Soap
from agents.training.parts.starts import varied_starts
from checkers_env.variants import Variant

_STEPS_A_BOARD = 64  # in a rollout, so that few targets are cut off from their later searches
_MOST_STARTS = 40_000
_LONGEST_SHUFFLE = 30  # quiet plies, after which a game teaches little, and is abandoned
_DECIDED, _LEAVING = 0.7, 0.15  # a game with such a value is abandoned too, with this chance a step
_RANDOM_SHARE = 0.25  # of the exploring moves. The others are the second best
_DECAY_SHARE = 0.7  # the last part of the run, in which the learning rate falls


class EngineLearner(Learner):
    def __init__(self, settings: EngineSelfPlay, network: nn.Module, context: Context) -> None:
        super().__init__(_with_room(network, settings), context)
        self.settings = settings
        self.evaluator = required_evaluator(self.network, "start from such an agent with init")
        self.optimizer = Soap(self.evaluator.parameters(), lr=0, weight_decay=0.01)
        self.tablebase = teaching_tables(context.variant, context.rules, settings.pieces)
        starts = varied_starts(context, settings.endgame_share, min(settings.rollout, _MOST_STARTS))
        self.boards = SelfPlay(context, max(settings.rollout // _STEPS_A_BOARD, 1), starts)
        self.envs = self.boards.envs
        self.positions = Samples()
        self.play(1, np.random.default_rng(context.seed))  # compile before the clock starts

    @staticmethod
    def default_network(settings: EngineSelfPlay, variant: Variant) -> nn.Module:
        network: nn.Module = ExpertIteration().default_network(variant)
        return network

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings

        # Self-play.
        steps, nodes = self.play(math.ceil(settings.rollout / self.boards.boards), rng)

        # Targets. The search asks the evaluator only where no capture is pending.
        discount = targets.per_ply(steps["sign"], settings.gamma)
        values = targets.td_targets(steps, self.boards.boards, discount, steps["trace"])
        fresh = Samples(pieces=losses.pieces_of(steps["games"]), value=values)
        fresh = fresh.take(np.flatnonzero(steps["quiet_position"]))
        self.positions = newest(self.positions, fresh, settings.buffer)

        # The loss.
        with torch.no_grad():
            unseen = losses.evaluator_loss(self, self.evaluator, fresh).item()
        learning_rate = settings.learning_rate * decay(progress, _DECAY_SHARE)
        learning_rate *= min(1, 8 * self.positions.size / settings.buffer)
        errors = []
        for _ in range(math.ceil(settings.reuse * settings.rollout / settings.batch_size)):
            batch = self.positions.take(rng.integers(self.positions.size, size=settings.batch_size))
            error = losses.evaluator_loss(self, self.evaluator, batch)
            self.descend(error, learning_rate)
            errors.append(error.item())
        counts = {"steps": steps.size, "evaluations": nodes}
        return counts | {"evaluator_loss": float(np.mean(errors)), "unseen_loss": unseen}

    def play(self, length: int, rng: np.random.Generator) -> tuple[Samples, int]:
        """`length` steps on each board, and the nodes that their searches took."""
        settings = self.settings
        rules = replace(self.context.rules, quiet_plies=None)  # the evaluator cannot see the count
        options: dict[str, Any] = {"margin": 0, "selective": True, "tablebase": self.tablebase}
        teacher = Teacher(self.evaluator, self.context.variant, rules, **options)
        steps = []
        nodes = 0
        for _ in range(length):
            games, history = self.boards.games()
            found = teacher.score(games, nodes=settings.nodes, history=history, past=games["quiet"])
            values = found.values(settings.gamma)
            best = values.max(1)

            chance = rng.random(len(games))
            forced = (found.actions >= 0).sum(1) == 1
            explores = (chance < settings.exploration) & ~forced
            places = at(np.argsort(-values, 1, kind="stable"), explores.astype(np.intp))
            at_random = chance < settings.exploration * _RANDOM_SHARE
            places[at_random] = any_legal(found.actions[at_random], rng)

            decided = (found.covered | (abs(best) > _DECIDED)) & (rng.random(len(games)) < _LEAVING)
            abandon = (decided & ~forced) | (games["quiet"] >= _LONGEST_SHUFFLE)
            step = self.boards.step(at(found.actions, places), abandon)
            trace = np.where(forced, 1, settings.td_lambda) * ~explores * ~found.covered
            step.update(
                games=games, best=best, played=best, trace=trace, quiet_position=found.quiet
            )
            steps.append(step)
            nodes += found.nodes
        return joined(steps), nodes

    def state_dict(self) -> dict[str, Any]:
        kept = {"positions": self.positions.get("pieces"), "targets": self.positions.get("value")}
        return super().state_dict() | (kept if self.positions else {})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        if "positions" in state:
            pieces = state["positions"]
            if pieces.dtype == np.int32:  # as version 0.1 stored them
                pieces = pieces.view(np.uint32).astype(np.int64)
            self.positions = Samples(pieces=pieces, value=state["targets"])


def _with_room(network: nn.Module, settings: EngineSelfPlay) -> nn.Module:
    """A built-in network, grown to the phases and the width that the settings ask for."""
    if type(network) is not ExpertNet and type(network) is not WithEvaluator:
        return network
    phases = network.sizes["phases"]
    width = max(settings.width, network.sizes["evaluator_width"])
    return network.grown(phases=settings.phases if phases == 1 else phases, evaluator_width=width)
