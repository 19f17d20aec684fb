"""Expert iteration: a search plays both sides, and both networks learn from what it finds.

The evaluator learns the searches' values, which makes the next searches better. The policy learns
to pick the search's moves without searching. Nothing is known at the start but the rules.
"""

from dataclasses import replace

import numpy as np
from torch import nn

from agents.evaluator import evaluator_of
from agents.networks import WithEvaluator
from agents.search.engine.teacher import Teacher
from agents.training.algorithms import ExpertIteration
from agents.training.learner import Context, Learner, default_policy
from agents.training.parts import losses, targets
from agents.training.parts.optimizers import new_optimizer, scheduled_rate
from agents.training.parts.samples import Samples, joined, mostly_choices, observations
from agents.training.parts.selfplay import SelfPlay, at, noisy_best, repeating_draws, visible_past
from agents.training.parts.starts import varied_starts
from checkers_env.variants import AMERICAN, Variant

_SHUFFLE = 20  # quiet plies, after which a game is abandoned
_MARGIN = 0.25  # a move this far behind the best is neither played nor taught, so a bound will do


class ExpertLearner(Learner):
    def __init__(self, settings: ExpertIteration, network: nn.Module, context: Context) -> None:
        if evaluator_of(network) is None:
            network = WithEvaluator(network, variant=context.variant).to(context.device)
        super().__init__(network, context)
        self.settings = settings
        self.evaluator = network.get_submodule("evaluator")
        self.optimizer = new_optimizer(settings, network.parameters())
        starts = varied_starts(context, settings.endgame_share)
        self.boards = SelfPlay(context, settings.boards, starts, shuffle=_SHUFFLE)
        self.envs = self.boards.envs
        # Compile before the clock starts.
        steps, _ = self.play(1, 1, np.random.default_rng(context.seed))
        observations(steps.games, context.variant, self.boards.rules)

    @staticmethod
    def default_network(settings: ExpertIteration, variant: Variant) -> nn.Module:
        return WithEvaluator(default_policy(settings, variant))

    def iterate(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings
        learning_rate = scheduled_rate(settings, progress)
        self.network.train()

        # Self-play.
        depth = round(settings.depth + progress * (settings.final_depth - settings.depth))
        steps, nodes = self.play(settings.rollout, depth, rng)

        # Targets.
        discount = targets.per_ply(steps.sign, settings.gamma)
        steps = steps._replace(value=targets.td_targets(steps, settings.boards, discount))
        steps = targets.with_outcomes(steps, settings.boards)

        # The evaluator's loss. The search asks it only where no capture is pending.
        # A repeated position's value rests on a past that the evaluator does not see.
        quiet = steps.quiet_position & (steps.games["repeats"] == 0)
        rows = rng.permutation(np.flatnonzero(quiet))
        positions = Samples(pieces=losses.pieces_of(steps.games), value=steps.value)
        errors = []
        for batch in positions.split(rows, steps.size // (2 * settings.batch_size)):
            error = losses.evaluator_loss(self, self.evaluator, batch)
            self.descend(error, learning_rate)
            errors.append(error.item())

        # The policy's. It costs most to train, so it gets little while its teacher is still weak.
        share = max(settings.policy_share, min(0.8, settings.policy_share + 2 * progress**2))
        rows = mostly_choices(steps, int(share * steps.size), rng)
        terms = []
        for batch in steps.split(rows, len(rows) // settings.batch_size):
            policy = targets.softened(targets.stretched(batch.values), settings.temperature)
            lesson = batch._replace(policy=policy)
            self._prolong_shuffles(lesson, rng)
            terms.append(losses.teach_policy(self, lesson, losses.ENGINE_WEIGHTS, learning_rate))

        counts = {"steps": steps.size, "evaluations": nodes, "depth": depth}
        return counts | losses.means(terms) | {"evaluator_loss": float(np.mean(errors))}

    def play(self, length: int, depth: int, rng: np.random.Generator) -> tuple[Samples, int]:
        """`length` steps on each board, and the nodes that their searches took."""
        context = self.context
        # The evaluator cannot see the count of quiet plies, so the teacher ignores it.
        rules = replace(repeating_draws(context.rules), quiet_plies=None)
        teacher = Teacher(self.evaluator, context.variant, rules, margin=_MARGIN)
        # The fewer men there are, the more each is worth, and the further apart values lie.
        noise = self.settings.exploration * AMERICAN.men / context.variant.men
        steps = []
        nodes = 0
        for _ in range(length):
            games, history = self.boards.games()
            found = teacher.score(games, depth=depth, history=history, past=visible_past(games))
            values = found.values(self.settings.gamma)
            places = noisy_best(values, noise, rng)
            searched = Samples(
                games=games,
                actions=found.actions,
                quiet_position=found.quiet,
                values=values,
                best=values.max(1),
                played=at(values, places),
                trace=np.full(len(games), self.settings.td_lambda),
            )
            steps.append(self.boards.step(searched, places, rng))
            nodes += found.nodes
        return joined(steps), nodes

    def _prolong_shuffles(self, batch: Samples, rng: np.random.Generator) -> None:
        """Real games go on where these are abandoned, so the longest also stand in for longer."""
        unseen = (self.context.rules.quiet_plies or 0) - _SHUFFLE
        if unseen > 0:
            quiet = batch.games["quiet"]
            quiet += rng.integers(unseen, size=batch.size) * (quiet >= _SHUFFLE // 2)
