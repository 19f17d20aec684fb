"""RLlib for tests. Ray's start-up contacts cloud metadata addresses, so it must never start."""

import importlib
import os
import socket

import pytest


def import_ray():
    """Import Ray with its automatic start switched off, or skip."""
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
    ray = pytest.importorskip("ray")
    # The variable is read once, and another library may have imported Ray before.
    hook = importlib.import_module("ray._private.auto_init_hook")
    assert hasattr(hook, "enable_auto_connect"), "Ray has moved its switch: find it, then go on"
    hook.enable_auto_connect = False
    return ray


def forbid_start(monkeypatch):
    """Make the test fail at any attempt to start Ray or to reach the network."""

    def refuse(*args, **kwargs):
        pytest.fail("the test tried to start Ray or to reach the network")

    monkeypatch.setattr(import_ray(), "init", refuse)
    monkeypatch.setattr("ray._private.worker.init", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
