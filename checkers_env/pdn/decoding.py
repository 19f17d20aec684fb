"""A file's bytes to text, a little at a time."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, Any

import chardet

from checkers_env.pdn.errors import PdnError

_PIECE = 8192
_SAMPLE = 200_000  # bytes that are read ahead to find the encoding
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = ["cp1252", "cp1251"]  # with more to choose from, Western names are misread
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]|\0[^\0]")  # some old files are padded with zeros
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an office document: unpack it, or save it as plain text",
    b"\x1f\x8b": "a gzip archive: unpack it, or pass gzip.open(path)",
    b"\xd0\xcf\x11\xe0": "an office document: save it as plain text",
    b"{\\rtf": "rich text (RTF): save it as plain text",
    b"%PDF-": "a PDF: copy its games into a text file",
}


def text_of(file: IO[Any], encoding: str | None, doubt: Callable[[str], None]) -> Iterator[str]:
    """A binary or a text file, with plain line ends. `doubt` hears of a guess at a code page."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        pieces = _pieces(file)
        first = next(pieces, "")
        pieces = chain([first], pieces)
        if not isinstance(first, str):
            _refuse_other_formats(first)
            pieces = codecs.iterdecode(pieces, encoding) if encoding else _decoded(pieces, doubt)
        yield from map(line_ends.decode, pieces)
        yield line_ends.decode("", final=True)
    except UnicodeError as error:
        raise PdnError(
            f"it is a binary file, or some of it was read in the wrong encoding ({error}); pass "
            "its path with the right encoding=, or save all of it as UTF-8"
        ) from None


def _pieces(file: IO[Any]) -> Iterator[Any]:
    while piece := file.read(_PIECE):
        while len(piece) < _PIECE and (more := file.read(_PIECE)):  # a pipe gives a few bytes
            piece += more
        yield piece


def _refuse_other_formats(head: bytes) -> None:
    for signature, advice in _OTHER_FORMATS.items():
        if head.startswith(signature):
            raise PdnError(f"this is not PDN but {advice}")


def _decoded(pieces: Iterator[bytes], doubt: Callable[[str], None]) -> Iterator[str]:
    """ASCII reads the same in every code page, so the choice waits for the first other byte."""
    for piece in pieces:
        if not _BEYOND_ASCII.search(piece):
            yield piece.decode("ascii")
            continue
        ahead = piece
        while len(ahead) < _SAMPLE and (more := next(pieces, b"")):
            ahead += more
        encoding = _encoding_of(ahead)
        if encoding in _CODE_PAGES:
            doubt(
                f"it is not Unicode, and is read as {encoding}; pass encoding={encoding!r} if "
                "its letters look right, or else the encoding that it has (to checkers analyze, "
                "as --encoding)"
            )
        yield from codecs.iterdecode(chain([ahead], pieces), encoding)


def _encoding_of(text: bytes) -> str:
    """Only the telling lines are judged: thousands of moves would drown out a few names."""
    telling = b"".join(filter(_BEYOND_ASCII.search, text.splitlines(keepends=True)))
    found = chardet.detect(telling, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False)
    return found["encoding"] or "utf-8"
