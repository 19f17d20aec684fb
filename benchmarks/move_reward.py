"""What `move_reward` pays a random legal move, and how long its prompts take to make."""

import time
from statistics import fmean

import tyro

import agents


def main(count: int = 500, variant: str = "american") -> None:
    rows = agents.position_prompts(count, variant=variant)
    began = time.process_time()
    chances = []
    for row in rows:
        columns = {name: [value] * len(row["moves"]) for name, value in row.items()}
        chances.append(fmean(agents.move_reward(row["moves"], **columns)))
    print(f"A random legal move earns {fmean(chances):.2f}")
    print(f"{count / (time.process_time() - began):.0f} positions a CPU second")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
