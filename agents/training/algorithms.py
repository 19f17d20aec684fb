"""The table of algorithms, and their settings. It loads no PyTorch, as `--help` reads it.

A new setting needs `implied=`: the value that the runs from before it had in effect.
"""

# ruff: noqa: RUF009  (each call makes a field)

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar, Protocol, runtime_checkable

from agents.training.settings import Checked, between, named, setting, switch
from checkers_env.support.checks import brief

if TYPE_CHECKING:
    from torch import Tensor, nn, optim

    from agents.training.learner import Context, Learner
    from checkers_env.variants import Variant

Optimizer = str | Callable[[list["Tensor"]], "optim.Optimizer"]
Schedule = str | Callable[[float], float]


@runtime_checkable
class Algorithm(Protocol):
    """What `TrainConfig(algo=...)` takes: a dataclass of settings with these two methods.

    Its fields go into `config.json`. A checkpoint holds no code, so to resume a run with an
    algorithm of your own, pass it as `algo=` again.
    """

    def default_network(self, variant: "Variant") -> "nn.Module":
        """The network to train if `train` is given none. The run's seed covers it."""

    def learner(self, network: "nn.Module", context: "Context") -> "Learner":
        """A `Learner` that trains `network`, which is on its device and equal on all ranks.

        A `ValueError` here leaves no folder behind.
        """


# The settings that algorithms share. Each algorithm gives its own default.
WIDTH = partial(between, 1, 2048, help="Width of the default network.")
HOP_WIDTH = partial(between, 2, 2048, help="Width of its part that scores each hop.")
BLOCKS = partial(between, 0, 20, help="Residual blocks of the default network.")
BOARDS = partial(between, 1, 16_384, help="Games played side by side.")
ROLLOUT = partial(between, 1, 1024, help="Hops on each board between rounds of learning.")
BATCH_SIZE = partial(between, 1, 1_000_000, help="Positions for each gradient step.")
EPOCHS = partial(between, 1, 100, help="Passes over each rollout.")
REUSE = partial(between, 0.1, 100.0, help="Positions drawn for learning, for each hop played.")
LEARNING_RATE = partial(between, 0.0, 1e9, help="The learning rate at the peak of its schedule.")
OPTIMIZER = partial(
    named,
    ("soap", "adamw", "adam"),
    help="The optimiser: soap, adamw or adam. In Python also a function that makes one from a list "
    "of weights; pass algo again to resume such a run.",
)
SCHEDULE = partial(
    named,
    ("plateau", "linear", "cosine", "constant"),
    help="Of the learning rate. plateau holds it, and lowers it to a hundredth over the last 60% "
    "of the run (70% in the engine's two stages). linear and cosine fall to nothing. In Python "
    "also a function from the progress to a factor.",
)
WEIGHT_DECAY = partial(between, 0.0, 100.0, help="For an optimiser that is given by name.")
GAMMA = partial(between, 0.0, 1.0, help="The discount, which makes a quicker win the better one.")
TD_LAMBDA = partial(
    between,
    0.0,
    1.0,
    help="How far value targets rest on later searches. At 1 they are close to the game's result.",
)
TEMPERATURE = partial(
    between, 0.001, 10.0, help="The policy learns the softmax of action values divided by this."
)
VALUE_WEIGHT = partial(between, 0.0, 1000.0, help="Weight of the value error in the loss.")
ENDGAME_SHARE = partial(between, 0.0, 1.0, help="Share of games that start from a random endgame.")
OPTIONAL_ENDGAME_SHARE = partial(
    ENDGAME_SHARE,
    help="Share of games that start from a random endgame, while the rest start from varied "
    "openings. None is 0.3, or 0 if the run gives opening. At 0 games start as opening says.",
)
BFLOAT16 = partial(
    switch,
    help="Run the policy network in 16 bits. None does so for a HopNet on a processor with the "
    "instructions for it (AVX-512 BF16), where that is quicker.",
)
PIECES = partial(
    between,
    2,
    5,
    help="The endgame tables' size, in games that have them. Five pieces take minutes to solve.",
)


def cannot_train_against(algo: Algorithm) -> ValueError:
    return ValueError(
        f"{type(algo).__name__} cannot train against opponents or a league. PPO can (--algo ppo), "
        "and so can an algorithm of your own that calls context.make_envs without opponent="
    )


class Settings(Checked):
    """A built-in algorithm. Each plays every game, with any network.

    A subclass may define `loss(self, outputs, batch)`, which returns a dict of scalar tensors. They
    are added to the policy's loss, and logged under their names. `outputs` has `logits`, `value`
    and the network's further outputs. `batch` has a row for each hop:

    - `obs`, `value`: the observation, and the value's target.
    - `result`, `plies_left`: the game's result for the actor, +1, 0 or -1, and the plies of both
      sides to its end, this one included. Both are NaN unless the game ended within the rollout, or
      within AlphaZero's `replay` window.
    - `actions`, `policy`, `values`, in all but PPO: `[B, K]`, the legal actions padded with -1, the
      policy's target, and what the search found each worth. Recorded games have no `values`.
    - `mask`, `action`, `log_prob`, `advantage`, in PPO: what the learner could choose and chose,
      and the scaled advantage.
    """

    # Every algorithm has these.
    learning_rate: float
    optimizer: Optimizer
    schedule: Schedule
    weight_decay: float

    takes_opponents: ClassVar[bool] = False  # it can train with `against`
    takes_over_a_policy: ClassVar[bool] = True  # it builds on weights that have no evaluator
    falling_share: ClassVar[float] = 0.6  # the last part of the run, in which a plateau falls

    @property
    def name(self) -> str:
        return next(name for name, (kind, _) in ALGORITHMS.items() if isinstance(self, kind))

    def default_network(self, variant: "Variant") -> "nn.Module":
        network: nn.Module = resolve_name(ALGORITHMS[self.name][1]).default_network(self, variant)
        return network

    def learner(self, network: "nn.Module", context: "Context") -> "Learner":
        if context.opponents and not self.takes_opponents:  # before anything is compiled
            raise cannot_train_against(self)
        learner: Learner = resolve_name(ALGORITHMS[self.name][1])(self, network, context)
        return learner

    def fine_tuning(self) -> dict[str, float]:
        # The settings that suit trained weights better than the defaults do.
        return {}


@dataclass(frozen=True, kw_only=True)
class ExpertIteration(Settings):
    """Search-guided self-play: a search with the learned values plays, and teaches the networks.

    It learns most in minutes on a CPU, from no recorded game and no hand-set evaluation. A small
    evaluator runs inside the engine's compiled search. Beside it stands the policy, which may be
    any network, and is then `agent.network.policy`. Each iteration:

    1. plays `rollout` hops on every board. A shallow search values every action, and the best is
       played after a little Gumbel noise. Games begin at the start, an opening or a random endgame,
       and are abandoned after 20 quiet plies. Real games go on, so in positions with 10 or more the
       policy is shown a count that is larger by a random amount;
    2. trains the evaluator on TD(lambda) returns of the search's values, discounted for each ply,
       where no capture is pending;
    3. trains the policy towards the softmax of the action values, with a further loss for the value
       that it would give up. In a position that has come back, going round again counts as a draw.

    In short American runs of equal time, SOAP did better than AdamW, learning from each rollout
    once than from a replay buffer, teaching at depth 1 first than at depth 2 throughout, and
    abandoning games after 20 quiet plies than after 50.
    """

    takes_over_a_policy = False

    width: int = WIDTH(64)
    blocks: int = BLOCKS(2)
    hop_width: int = HOP_WIDTH(96, implied=96)
    depth: int = between(1, 6, 1)
    """Depth of the teaching search at the start of the run."""
    final_depth: int = between(1, 6, 2)
    """Its depth at the end."""
    boards: int = BOARDS(2048)
    rollout: int = ROLLOUT(16)
    batch_size: int = BATCH_SIZE(1024)
    learning_rate: float = LEARNING_RATE(0.004)
    optimizer: Optimizer = OPTIMIZER("soap", implied="soap")
    schedule: Schedule = SCHEDULE("plateau", implied="plateau")
    weight_decay: float = WEIGHT_DECAY(0.01, implied=0.01)
    gamma: float = GAMMA(0.985)
    td_lambda: float = TD_LAMBDA(0.7)
    exploration: float = between(0.0, 10.0, 0.05)
    """Scale of the Gumbel noise on move values in self-play, in a game of 12 men a side. It is
    doubled for 6 men, and 0.6 times as large for 20."""
    temperature: float = TEMPERATURE(0.025)
    endgame_share: float = ENDGAME_SHARE(0.15)
    policy_share: float = between(0.0, 1.0, 0.1, implied=0.1)
    """Share of positions that the policy learns from at the start. It grows to 0.8."""
    bfloat16: bool | None = BFLOAT16(None, implied=False)

    def fine_tuning(self) -> dict[str, float]:
        return {"depth": self.final_depth, "policy_share": 0.8}  # the teacher is strong already


@dataclass(frozen=True, kw_only=True)
class PPO(Settings):
    """Masked PPO with no search: in self-play, or against opponents or a league."""

    takes_opponents = True

    width: int = WIDTH(64)
    blocks: int = BLOCKS(2)
    hop_width: int = HOP_WIDTH(64, implied=64)
    boards: int = BOARDS(1024)
    rollout: int = ROLLOUT(32)
    batch_size: int = BATCH_SIZE(1536)
    epochs: int = EPOCHS(1)
    learning_rate: float = LEARNING_RATE(0.004)
    optimizer: Optimizer = OPTIMIZER("soap", implied="adam")
    schedule: Schedule = SCHEDULE("plateau", implied="linear")
    weight_decay: float = WEIGHT_DECAY(0.01, implied=0.0)
    gamma: float = GAMMA(0.98)
    gae_lambda: float = between(0.0, 1.0, 0.7)
    """How far advantages rest on later steps."""
    value_lambda: float = between(0.0, 1.0, 0.92, implied=0.0)
    """The same for the value's targets, unless gae_lambda is greater. A mistake shows within a few
    moves, so advantages can do without the noise of later ones, while values need them."""
    clip: float = between(0.0, 10.0, 0.2)
    """How far an update may move an action's probability ratio from 1."""
    entropy_bonus: float = between(0.0, 10.0, 0.04)
    """Weight of the policy's entropy in the loss."""
    value_weight: float = VALUE_WEIGHT(4.0)
    endgame_share: float | None = OPTIONAL_ENDGAME_SHARE(None, implied=0.0)
    shuffle: int = between(1, 256, 30, implied=256)
    """A game of self-play counts as a draw after so many quiet plies. 256 leaves it to the rules.
    Games against opponents are always played out."""
    bfloat16: bool | None = BFLOAT16(None, implied=False)


@dataclass(frozen=True, kw_only=True)
class AlphaZero(Settings):
    """Gumbel AlphaZero: self-play by tree search, with any network and in any variant.

    Each iteration plays `rollout` hops on every board, choosing by the tree search with Gumbel
    noise. The policy then learns the search's improved policy. The value learns the search's
    values, corrected by what later searches of the same game found, and discounted for each hop.
    Most forced hops are left out. The defaults suit minutes on a CPU. With a GPU or hours, raise
    `boards`, `width` and `simulations`.
    """

    width: int = WIDTH(64)
    blocks: int = BLOCKS(2)
    hop_width: int = HOP_WIDTH(64, implied=64)
    simulations: int = between(2, 10_000, 4)
    """Simulations for each hop that is not forced."""
    considered: int = between(2, 256, 16)
    """The most actions that sequential halving starts with."""
    value_scale: float = between(0.0, 1000.0, 0.17)
    """Weight of the search's values against the logits: the paper's c_scale."""
    rescale: bool = switch(False)
    """Stretch each node's values, the mixed one included, to the range 0 to 1 first. With a
    value_scale of 0.1 this is the rule of mctx."""
    boards: int = BOARDS(1024)
    rollout: int = ROLLOUT(16)
    batch_size: int = BATCH_SIZE(1024)
    epochs: int = EPOCHS(2)
    learning_rate: float = LEARNING_RATE(0.004)
    optimizer: Optimizer = OPTIMIZER("soap", implied="soap")
    schedule: Schedule = SCHEDULE("plateau", implied="plateau")
    weight_decay: float = WEIGHT_DECAY(0.01, implied=0.01)
    gamma: float = GAMMA(0.985)
    td_lambda: float = TD_LAMBDA(0.7)
    value_weight: float = VALUE_WEIGHT(4.0)
    exploration: float = between(0.0, 1.0, 0.03)
    """Share of hops that are played at random."""
    patience: int = between(1, 10**9, 30)
    """Each quiet move abandons its game with a chance of one in this many, as shuffling kings teach
    little."""
    replay: int = between(1, 1024, 1, implied=1)
    """The newest rollouts, which learning draws from. The gradient steps stay as many."""
    endgame_share: float | None = OPTIONAL_ENDGAME_SHARE(None, implied=0.0)
    bfloat16: bool | None = BFLOAT16(None, implied=False)


@dataclass(frozen=True, kw_only=True)
class EngineSelfPlay(Settings):
    """The engine plays itself, and teaches its evaluator. It is a later stage: give it `init`.

    Games begin at an opening or a random endgame. The evaluator learns the value of each position
    with no capture pending: a blend of that position's search with the later ones of its game,
    discounted for each ply. Where endgame tables reach, their value is the target. The policy is
    not touched. The metric `unseen_loss` is the error on new positions, before the evaluator has
    learned from them.
    """

    falling_share = 0.7

    nodes: int = between(1, 1_000_000, 300)
    """A search stops deepening once it has visited so many positions."""
    pieces: int = PIECES(4)
    phases: int = between(1, 8, 4)
    """An evaluator with one phase is first copied into so many. Each serves a range of numbers of
    pieces."""
    width: int = between(0, 2048, 0, implied=0)
    """A narrower evaluator first grows to so many units, a multiple of 64, with the same values."""
    rollout: int = between(64, 1_000_000, 32_768)
    """Hops of self-play between rounds of learning, on all the boards together."""
    buffer: int = between(64, 10_000_000, 1_000_000)
    """The newest positions, which learning draws from."""
    reuse: float = REUSE(4.0)
    batch_size: int = BATCH_SIZE(4096)
    learning_rate: float = LEARNING_RATE(0.002)
    optimizer: Optimizer = OPTIMIZER("soap", implied="soap")
    schedule: Schedule = SCHEDULE("plateau", implied="plateau")
    weight_decay: float = WEIGHT_DECAY(0.01, implied=0.01)
    gamma: float = GAMMA(0.994)
    td_lambda: float = TD_LAMBDA(0.8)
    exploration: float = between(0.0, 1.0, 0.1)
    """Share of moves that are the second best, or random."""
    endgame_share: float = ENDGAME_SHARE(0.3)


@dataclass(frozen=True, kw_only=True)
class Distillation(Settings):
    """The policy plays itself, and learns the engine's values. It is a later stage: give `init`.

    So the policy is taught where its own mistakes lead. Repeating a position is valued as a draw,
    and an `ExpertNet` is given the planes of the draw rules, so that it can see this. The evaluator
    is not touched.
    """

    falling_share = 0.7

    depth: int = between(1, 12, 3)
    """Depth of the engine's search of each move."""
    pieces: int = PIECES(4)
    blocks: int = between(0, 20, 0)
    """An ExpertNet or a HopNet with fewer residual blocks first grows to so many."""
    boards: int = BOARDS(2048)
    rollout: int = ROLLOUT(16)
    memory: int = between(1, 64, 8)
    """The newest rollouts, which learning draws from."""
    reuse: float = REUSE(1.5)
    batch_size: int = BATCH_SIZE(2048)
    learning_rate: float = LEARNING_RATE(0.003)
    optimizer: Optimizer = OPTIMIZER("soap", implied="soap")
    schedule: Schedule = SCHEDULE("plateau", implied="plateau")
    weight_decay: float = WEIGHT_DECAY(0.01, implied=0.01)
    temperature: float = TEMPERATURE(0.02)
    exploration: float = between(0.0, 10.0, 0.5)
    """The temperature at which the policy plays."""
    endgame_share: float = ENDGAME_SHARE(0.2)
    table_share: float = between(0.0, 0.9, 0.12)
    """Share of each batch from the positions of up to four pieces in which a move can go wrong."""
    sparring_share: float = between(0.0, 1.0, 0.0, implied=0.0)
    """Share of games in which the engine, with noise on its values, plays one side. It drops no
    piece but has no plan, so the policy meets the won endings that self-play seldom reaches."""
    bfloat16: bool = switch(False)
    """Run the policy and SOAP in 16 bits, which is quicker on processors with the instructions."""


def _as_path(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"{name} must be the path of a file, not {brief(value)}")
    return os.fspath(value)


@dataclass(frozen=True, kw_only=True)
class Supervised(Settings):
    """Learning from a file of `checkers label`, or from the moves of PDN games.

    With labels, the policy learns `softmax(values / temperature)` and the value learns the best
    action's. With a PDN file, or with `imitate`, they learn the move played and the game's result.
    For several PDN files, label them together and set `imitate`. A step is one position, drawn at
    random with replacement.

    Two metrics are measured on a fixed sample of up to 10,000 held-out positions in which the mover
    has a choice. `held_out_accuracy` is how often the network's first choice has the best value, or
    when imitating, is the action played. `held_out_regret` is the mean value that its choice gives
    up. For an American PDN file `pretrained-1` values the sample at depth 4, and a PDN file of
    another game has no regret. If they get worse as the run goes on, raise `weight_decay` or label
    more games.
    """

    data: str = setting("", _as_path)
    """A file of labels, or a PDN file of the run's game. Resuming needs it unchanged, under the
    same path."""
    width: int = WIDTH(128)
    blocks: int = BLOCKS(3)
    imitate: bool = switch(False)
    """Learn the moves played and the games' results, even if the file has a search's values."""
    held_out: float = between(0.0, 0.9, 0.1)
    """Share of the games that are only measured on. They are the same for every seed."""
    batch_size: int = BATCH_SIZE(512)
    batches: int = between(1, 10_000, 64)
    """Gradient steps between measurements."""
    learning_rate: float = LEARNING_RATE(0.004)
    optimizer: Optimizer = OPTIMIZER("soap", implied="soap")
    schedule: Schedule = SCHEDULE("plateau", implied="plateau")
    weight_decay: float = WEIGHT_DECAY(0.1)
    temperature: float = TEMPERATURE(0.03)
    value_weight: float = VALUE_WEIGHT(1.0)


# Each name's settings, and its learner, whose module is imported only once it is needed.
ALGORITHMS: dict[str, tuple[type[Settings], str]] = {
    "expert": (ExpertIteration, "agents.training.expert:ExpertLearner"),
    "ppo": (PPO, "agents.training.ppo:PPOLearner"),
    "alphazero": (AlphaZero, "agents.training.alphazero:AlphaZeroLearner"),
    "supervised": (Supervised, "agents.training.supervised:SupervisedLearner"),
    "engine": (EngineSelfPlay, "agents.training.engine:EngineLearner"),
    "distill": (Distillation, "agents.training.distillation:DistillationLearner"),
}
