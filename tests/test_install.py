"""A wheel and a git URL, installed outside the checkout, both train and play."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_trains_and_plays(source, tmp_path):
    pip = sys.executable, "-m", "pip"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")

    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(*pip, "--python", venv / "bin" / "python", "install", "--no-deps", package)
    # The libraries are borrowed, to save installing torch again. The project itself is not.
    (site,) = venv.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    outside = {"cwd": tmp_path, "env": {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}}

    where = "import agents, checkers_env; print(agents.__file__, checkers_env.__file__)"
    assert run(venv / "bin" / "python", "-c", where, **outside).count(str(site)) == 2
    assert all((site / name / "py.typed").exists() for name in ("agents", "checkers_env"))
    checkers = venv / "bin" / "checkers"
    assert "bare policy" in run(checkers, "train", "--steps=1", "--out=first", **outside)
    assert "Elo" in run(checkers, "match", "first@2", "pretrained", "--pairs=2", **outside)
    assert "11-15" in run(checkers, "play", "--color=black", input="11-15\n", **outside)
