"""Exported pages, open in a browser."""

import torch

import agents
from agents import networks
from checkers_env.variants import variant_of


def random_agent(kind="mlp", variant="american", rules=None):
    """A small network in which no weight is zero."""
    torch.manual_seed(0)
    sizes = {"width": 8, "blocks": 1}
    if kind == "with-evaluator":
        sizes = {"policy": {"kind": "hop", "hop_blocks": 1, "squared": True, **sizes}}
    network = networks.build({"kind": kind, **sizes}, variant_of(variant), None)
    for weights in network.parameters():
        weights.data += 0.05 * torch.randn_like(weights)
    return agents.Agent(network, rules=rules)


def visit(page, agent, path, **options):
    """Export `agent`, and wait until its page is ready."""
    agents.export_page(agent, path, **options)
    page.goto(path.as_uri())
    page.locator("#status:not(:has-text('Loading'))").wait_for()
    assert page.locator("#panel").is_visible(), page.locator("#status").text_content()
