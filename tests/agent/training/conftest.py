import pytest

from agents.training.run import curve, display


@pytest.fixture(autouse=True)
def _quick_curves(monkeypatch):
    monkeypatch.setattr(curve, "GAMES", 2)
    monkeypatch.setattr(display, "CURVE_DPI", 10)
