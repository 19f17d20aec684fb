# The public names. `__init__.py` reads this list, and imports each name on first use.

from agents.agent import Agent as Agent
from agents.agent import load as load
from agents.analysis import annotate as annotate
from agents.endgames.tablebase import Tablebase as Tablebase
from agents.evaluation.clock import Clock as Clock
from agents.evaluation.match import match as match
from agents.evaluation.report import evaluate as evaluate
from agents.export import export_onnx as export_onnx
from agents.export import export_page as export_page
from agents.hub.client import HubPlayer as HubPlayer
from agents.language import TextPlayer as TextPlayer
from agents.language import move_reward as move_reward
from agents.language import position_prompts as position_prompts
from agents.language import save_prompts as save_prompts
from agents.tournaments.schedule import tournament as tournament
from agents.training.algorithms import PPO as PPO
from agents.training.algorithms import AlphaZero as AlphaZero
from agents.training.algorithms import Distillation as Distillation
from agents.training.algorithms import EngineSelfPlay as EngineSelfPlay
from agents.training.algorithms import ExpertIteration as ExpertIteration
from agents.training.algorithms import Supervised as Supervised
from agents.training.labelling import label as label
from agents.training.learner import Learner as Learner
from agents.training.run.config import TrainConfig as TrainConfig
from agents.training.run.plots import plot_runs as plot_runs
from agents.training.run.trainer import train as train
