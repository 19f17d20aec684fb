"""Every figure of the environments in docs/performance.md, in under three minutes.

python benchmarks/environment_figures.py
"""

import board
import environments
import paths
import startup
import tyro
import variants


def main(rounds: int = 15) -> None:
    for script in environments, paths, variants, board:
        print(f"\n{script.__name__}.py", flush=True)
        script.main(rounds=rounds)
    print("\nstartup.py", flush=True)
    startup.main(rounds=3)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
