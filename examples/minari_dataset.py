"""Record a Minari data set for offline RL, load it, and recover its environment.

Needs the extra `minari`. Minari keeps data sets in $MINARI_DATASETS_PATH, or else in ~/.minari.
"""

import argparse

import gymnasium
import minari

import agents

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--games", type=int, default=20, help="how many to record")
parser.add_argument("--name", default="checkers/pretrained-v0", help="a new id for the data set")
options = parser.parse_args()

# The opponent is given by its name, so that the data set can store it.
env = gymnasium.make("checkers_env:Checkers-v0", opponent="pretrained@4", on_illegal="raise")
env = minari.DataCollector(env, record_infos=True)  # the infos hold the action masks
policy = agents.load("pretrained").with_temperature(1.0, seed=0)
for seed in range(options.games):
    obs, info = env.reset(seed=seed)
    terminated = False
    while not terminated:
        obs, _, terminated, _, info = env.step(int(policy(obs, info["action_mask"])))
env.create_dataset(
    options.name,
    eval_env=env.env,
    algorithm_name="pretrained, sampled",
    description="The shipped agent's policy against its own search",
)

dataset = minari.load_dataset(options.name)
print(f"{dataset.total_episodes} games, {dataset.total_steps} steps")

# The recovered environment has the same opponent, and so plays the first game again.
recovered = dataset.recover_environment()
recovered.reset(seed=0)
for action in dataset[0].actions:
    obs, *_ = recovered.step(action)
assert (obs == dataset[0].observations[-1]).all()
print(recovered.unwrapped.board)
