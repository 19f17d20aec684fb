"""A file's bytes as pieces of text with plain line ends, whatever it was saved as."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO, Any

from checkers_env.pdn.errors import PdnError

_PIECE = 8192

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # it begins like UTF-16's, so it comes first
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an office document: unpack it, or save it as plain text",
    b"\x1f\x8b": "a gzip archive: unpack it, or pass gzip.open(path)",
    b"\xd0\xcf\x11\xe0": "an office document: save it as plain text",
    b"{\\rtf": "rich text (RTF): save it as plain text",
    b"%PDF-": "a PDF: copy its games into a text file",
}
# Windows-1252, with Latin-1 for the five bytes that it leaves undefined.
_WINDOWS = {
    byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0xA0)
}
_LINE_NOT_IN_UTF8 = re.compile(r"(?<![^\r\n])[^\r\n\udc80-\udcff]*+[\udc80-\udcff][^\r\n]*")


def text_of(file: IO[Any]) -> Iterator[str]:
    """Reads a binary or a text file a little at a time."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for piece in _decoded(file):
            yield line_ends.decode(piece)
    except UnicodeError as error:
        raise PdnError(
            f"it was opened in the wrong encoding ({error}); pass its path, or open it with 'rb'"
        ) from None
    yield line_ends.decode("", final=True)


def _decoded(file: IO[Any]) -> Iterator[str]:
    piece = file.read(_PIECE)
    if isinstance(piece, str):
        while piece:
            yield piece
            piece = file.read(_PIECE)
        return
    while len(piece) < 64 and (more := file.read(_PIECE)):  # a pipe may give a few bytes at a time
        piece += more
    encoding = _encoding_of(piece)
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    while True:
        # Line by line, since collections are joined together from files of both kinds.
        yield _LINE_NOT_IN_UTF8.sub(_as_windows, decoder.decode(piece, final=not piece))
        if not piece:
            return
        piece = file.read(_PIECE)


def _as_windows(line: re.Match[str]) -> str:
    return line[0].encode("utf-8", "surrogateescape").decode("latin-1").translate(_WINDOWS)


def _encoding_of(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    for signature, advice in _OTHER_FORMATS.items():
        if head.startswith(signature):
            raise PdnError(f"this is not PDN but {advice}")
    text = head.rstrip(b"\0") or head  # some old files are padded
    even, odd = text[::2].count(0), text[1::2].count(0)
    if max(even, odd) > len(text) / 8 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    if even + odd > 1 + len(text) / 1000:
        raise PdnError("this is not PDN but a binary file")
    return "utf-8"
