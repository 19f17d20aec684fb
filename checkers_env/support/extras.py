"""The message for an optional library that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that the extra `extra` of pyproject.toml provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs the optional package {error.name!r}. In a clone of the project, run: "
            f'pip install ".[{extra}]"',
            name=error.name,
        ) from None
