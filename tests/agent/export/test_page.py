"""Writing a page to play. The tests of what it does are beside this file, and need a browser."""

from itertools import product

import pytest
import torch

import agents
from agents import networks
from agents.analysis.page import Sheet, save_page
from agents.cli import main
from checkers_env import pdn
from tests.agent.export.test_onnx import Mine


@pytest.mark.slow
def test_the_command_writes_the_shipped_agents_page(tmp_path, capsys):
    agents.export_page(agents.Agent(networks.MLP(width=8)), path := tmp_path / "Play.HTML")
    assert main(["export", "pretrained", str(path)]) == 0
    assert list(tmp_path.iterdir()) == [path]
    assert capsys.readouterr().out.startswith(f"Wrote {path} (")
    assert "<title>Play American checkers against pretrained</title>" in path.read_text()
    assert path.stat().st_size < 10e6


def test_a_page_names_no_folder_of_its_author(tmp_path):
    agents.Agent(networks.MLP(width=8, blocks=0)).save(tmp_path / "first.safetensors")
    assert main(["export", str(tmp_path / "first.safetensors"), str(tmp_path / "a.html")]) == 0
    page = (tmp_path / "a.html").read_text()
    assert "against first</title>" in page
    assert tmp_path.name not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("pretrained a.txt", "must end in .html for a page to play, or .onnx for a model"),
        ("pretrained a", "must end in .html"),
        ("pretrained gone/a.html", "there is no folder gone"),
        ("greedy a.html", "only an Agent"),
        ("pretrained-1 a.html --variant russian", "russian"),
        ("pretrained a.html --runtime .", "holds no onnxruntime-web"),
        ("pretrained a.onnx --runtime .", "are for a page"),
        (f"pretrained a.html --name {'x' * 101}", "1 to 100 characters"),
    ],
    ids=range(8),
)
def test_misuse_is_named_and_nothing_is_written(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["export", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_page_replaces_only_a_page_of_its_own_kind(tmp_path):
    agent = agents.Agent(networks.MLP(width=8))
    writers = {
        "play.html": lambda path: agents.export_page(agent, path),
        "analysis.html": lambda path: save_page([Sheet(1, pdn.Game(), [0], [])], path),
    }
    for name, write in writers.items():
        write(tmp_path / name)
    (tmp_path / "index.html").write_text("<!doctype html><title>Play with us</title>")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for (name, write), path in product(writers.items(), before):
        if path.name == name:
            write(path)
        else:
            with pytest.raises(FileExistsError, match="left as it is"):
                write(path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def with_layer(layer):
    network = networks.ConvNet()
    network.trunk[1] = layer
    return network


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (Mine, "your own network, a 'Mine'"),
        (lambda: networks.WithEvaluator(Mine()), "your own network, a 'Mine'"),
        (lambda: with_layer(torch.nn.GELU()), "this ConvNet uses gelu"),
        (lambda: with_layer(torch.nn.Conv2d(16, 16, 1, groups=2)), "this ConvNet uses conv2d"),
        (lambda: with_layer(torch.nn.LayerNorm([8, 8])), "this ConvNet uses layer_norm"),
    ],
    ids=range(5),
)
def test_a_network_that_needs_the_runtime_says_so(make, cause, tmp_path):
    with pytest.raises(ValueError, match=f"{cause}.*npm install.*--runtime DIR"):
        agents.export_page(agents.Agent(make()), tmp_path / "a.html")
    assert not list(tmp_path.iterdir())


def test_a_network_that_has_diverged_is_refused(tmp_path):
    network = networks.MLP()
    network.trunk[0].bias.data[0] = torch.nan
    with pytest.raises(FloatingPointError, match="not finite"):
        agents.export_page(agents.Agent(network), tmp_path / "a.html")
