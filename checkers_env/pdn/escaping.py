"""Free text into a tag's quotes or a comment's braces, and out again."""

import re

# A line that opens like a tag, with no space before it, starts a game even inside a comment. That
# is how a comment that was never closed spoils one game only. So the writer indents such lines.
TAG_LINE = r"""\[[ \t]*\w+[ \t]*["\u201c\u201d\u201e]"""

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SURROGATES = re.compile(r"[\ud800-\udfff]")


def printable(text: str) -> str:
    """Control characters other than tabs and line ends become spaces."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return _SURROGATES.sub("\ufffd", _CONTROLS.sub(" ", lines))


def quote(value: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", printable(value).replace("\n", " ")) + '"'


def unquote(inside: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", printable(inside).replace("\n", " "))


def braceless(comment: str) -> str:
    """PDN has no way to put a closing brace in a comment."""
    return comment.replace("{", "(").replace("}", ")") if "}" in comment else comment


def embrace(comment: str) -> str:
    text = re.sub(rf"\n( *{TAG_LINE})", r"\n \1", braceless(printable(comment)))
    return f"{{ {text} }}" if text != text.strip(" ") else f"{{{text}}}"


def unbrace(inside: str) -> str:
    text = printable(inside).removeprefix(" ").removesuffix(" ")
    return re.sub(rf"\n ( *{TAG_LINE})", r"\n\1", text)
