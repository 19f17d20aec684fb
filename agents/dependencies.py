"""The message for an install of the environment alone, which lacks what `agents` runs on."""

from importlib.util import find_spec

_DEPENDENCIES = (
    "docstring_parser",
    "filelock",
    "matplotlib",
    "platformdirs",
    "rich",
    "safetensors",
    "scipy",
    "torch",
    "tyro",
)


def missing_dependency(error: ModuleNotFoundError) -> ModuleNotFoundError:
    """An error that lists all that is missing, or `error` itself if it is about something else."""
    if error.name not in _DEPENDENCIES:
        return error
    missing = [name for name in _DEPENDENCIES if name == error.name or not find_spec(name)]
    return ModuleNotFoundError(
        f"the agents need {', '.join(missing)}, which the environment alone does not. "
        f"Run: pip install {' '.join(missing)}",
        name=error.name,
    )
