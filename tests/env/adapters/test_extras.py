"""What happens without the optional libraries."""

import importlib
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "library", "extra"),
    [
        ("envs.aec", "pettingzoo", "pettingzoo"),
        ("adapters.sb3", "stable_baselines3", "sb3"),
        ("adapters.torchrl", "tensordict", "torchrl"),
        ("adapters.tianshou", "tianshou", "tianshou"),
        ("adapters.rllib", "ray", "rllib"),
    ],
)
def test_a_missing_library_gives_the_install_command(monkeypatch, module, library, extra):
    for name in [library, *sys.modules]:
        if name.partition(".")[0] == library:
            monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"checkers_env.{module}", raising=False)
    with pytest.raises(ModuleNotFoundError, match=rf'pip install "\.\[{extra}\]"'):
        importlib.import_module(f"checkers_env.{module}")


@pytest.mark.slow
def test_the_package_and_its_wrappers_load_no_library():
    code = """
import sys, checkers_env.adapters
assert checkers_env.pdn.read and checkers_env.aec_env
libraries = {"torch", "pettingzoo", "stable_baselines3", "torchrl", "tianshou", "ray", "agents"}
assert not libraries & set(sys.modules), libraries & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
