"""Free text into a tag's quotes or a comment's braces, and out again."""

import re

TAG_OPENING = re.compile(r'\[[ \t]{0,9}\w{1,80}+[ \t]{0,9}["\u201c\u201d\u201e]')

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


def holdable(comment: str) -> str:
    """The comment as PDN can hold it, with parentheses for any braces that would cut it short.

    Those are a closing brace, and an opening one after a tag, which the reader takes as proof that
    the comment was left open and has run into another game.
    """
    text = printable(comment)
    tag = TAG_OPENING.search(text)
    if "}" in text or (tag and "{" in text[tag.end() :]):
        return text.replace("{", "(").replace("}", ")")
    return text


def embrace(comment: str) -> str:
    text = holdable(comment)
    return f"{{ {text} }}" if text != text.strip(" ") else f"{{{text}}}"


def unbrace(written: str) -> str:
    return printable(written[1:-1]).removeprefix(" ").removesuffix(" ")
