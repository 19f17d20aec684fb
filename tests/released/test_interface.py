"""A program written against the released manual still finds its names, arguments and flags."""

import pytest

from tests.released import interface

# Their defaults may improve; a stored run keeps its own.
RETUNED = ("ExpertIteration", "PPO", "AlphaZero", "Supervised", "EngineSelfPlay", "Distillation")


def broken_calls(old, new, *, defaults=True):
    """What a call that fits the parameters `old` would trip over in `new`."""
    faults = []
    for place, (name, was) in enumerate(old.items()):
        old_kind, _, old_default = was.partition("=")
        kind, _, default = new.get(name, "gone").partition("=")
        if kind != old_kind and (old_kind, kind) != ("keyword_only", "positional_or_keyword"):
            faults.append(f"{name} was {old_kind} and is {kind}")
        elif old_kind.startswith("positional") and list(new).index(name) != place:
            faults.append(f"{name} has moved")
        elif old_default and not default:
            faults.append(f"{name} has lost its default")
        # A default that is no plain value may depend on other arguments. The digests check those.
        elif defaults and old_default not in ("", "...") and default not in (old_default, "..."):
            faults.append(f"{name} was {old_default} by default and is {default}")
    added = {name: kind for name, kind in new.items() if name not in old}
    required = [name for name, kind in added.items() if "=" not in kind and "var_" not in kind]
    return faults + [f"{name} is new and required" for name in required]


@pytest.mark.parametrize(
    ("new", "fault"),
    [
        (lambda a, b=1, d=2, *, c=3, e=4, **more: 0, None),
        (lambda a, b=1, c=3: 0, None),
        (lambda a, *, c=3: 0, "b was positional_or_keyword and is gone"),
        (lambda a, *, b=1, c=3: 0, "b was positional_or_keyword and is keyword_only"),
        (lambda a, d=2, b=1, *, c=3: 0, "b has moved"),
        (lambda a, b, *, c=3: 0, "b has lost its default"),
        (lambda a, b=2, *, c=3: 0, "b was 1 by default and is 2"),
        (lambda a, b=1, *, c=3, d: 0, "d is new and required"),
    ],
)
def test_the_comparison_allows_additions_alone(new, fault):
    old = interface.parameters(lambda a, b=1, *, c=3: 0)
    assert broken_calls(old, interface.parameters(new)) == ([fault] if fault else [])


@pytest.mark.parametrize(
    "module",
    [
        pytest.param(module, marks=pytest.mark.slow if module in interface.LIBRARIES else [])
        for module in interface.NAMES
    ],
)
def test_names_and_signatures(module, released):
    if module in interface.LIBRARIES:
        pytest.importorskip(interface.LIBRARIES[module])
    today = interface.describe(module)
    for name, was in released("names")[module].items():
        now = today[name]
        assert now.get("number") == was.get("number"), name
        assert set(now.get("bases", [])) >= set(was.get("bases", [])), name
        if "parameters" in was:
            old, new = was["parameters"], now["parameters"]
            assert broken_calls(old, new, defaults=name not in RETUNED) == [], name


@pytest.mark.parametrize("command", interface.COMMANDS)
def test_flags(command, released):
    today = interface.flags(command)
    for flag, choices in released("flags")[command].items():
        assert flag in today
        assert not today[flag] or set(today[flag]) >= set(choices), flag


@pytest.mark.slow
def test_results_keep_their_attributes_and_json_keys(released):
    keys = released("keys")
    for name, (result, attributes) in interface.results().items():
        assert [each for each in attributes.split() if not hasattr(result, each)] == [], name
        if name in keys:
            assert set(interface.keys(result.as_dict())) >= set(keys[name]), name
