"""The guard that lets only one reading statement through. ladybug's `read_only` still lets a query touch files.

Words are split as in the engine's grammar, Cypher.g4, where a number needs no space after it: `1LOAD` is two words.
The engine is given the text as the guard read it, with no comments and a space between such words, so the two cannot
disagree on where one ends.
"""

import re
import unicodedata
from collections.abc import Collection

from vdn.errors import QueryError

MAX_LENGTH = 100_000  # characters

_SPACES = r"\x1c-\x1f\xa0\u1680\u180e\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_FOREIGN = rf"[^\0-\x7f{_SPACES}]"  # `_fits_a_name` checks these, since `re` lacks Unicode's classes for names
_NAME = rf"(?:[A-Za-z_]|{_FOREIGN})(?:[\w$]|{_FOREIGN})*"
_TOKEN = re.compile(
    rf"""(?P<space>[\s{_SPACES}]+|//[^\r\n]*|/\*.*?\*/)
      | (?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*`)
      | (?P<number>(?:\d*\.)?\d+(?:[eE]-?\d+)?)
      | (?P<parameter>\$(?:\d+|{_NAME}|(?:`[^`]*`)+))
      | (?P<word>{_NAME})
      | (?P<unclosed>['"`]|/\*)
      | (?P<sign>\.\.|[!-~])
      | (?P<other>.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_OPENING = {"MATCH", "OPTIONAL", "UNWIND", "WITH", "RETURN"}
# Every clause but the reading ones that can follow such an opening. Other statements cannot stand inside a query.
_REFUSED = {"CALL", "CREATE", "DELETE", "DETACH", "LOAD", "MERGE", "REMOVE", "SET"}


def reading(cypher: str, parameters: Collection[str]) -> str:
    """The statement to run, or a QueryError if it could do anything but read or it lacks a parameter."""
    if not isinstance(cypher, str) or len(cypher) > MAX_LENGTH:
        raise QueryError(f"a query is text of at most {MAX_LENGTH:,} characters")
    if re.search("[\0\ud800-\udfff]", cypher):
        raise QueryError("the query holds a null or bytes that are not text")
    tokens = _tokens(cypher.removeprefix("\ufeff"))
    while tokens and (tokens[-1][0] == "space" or tokens[-1][1] == ";"):
        tokens.pop()
    if next((text.upper() for kind, text in tokens if kind != "space"), None) not in _OPENING:
        raise QueryError("queries only read: start with MATCH, OPTIONAL MATCH, UNWIND, WITH or RETURN")
    for kind, text in tokens:
        if text == ";":
            raise QueryError("give one statement at a time")
        if kind == "word" and text.upper() in _REFUSED:
            raise QueryError(f"queries only read, so {text.upper()} is refused; write it as `{text}` if it is a name")
        if kind == "parameter" and text[1:] not in parameters:  # the engine would take it as null
            raise QueryError(f"no value was given for the parameter {text}")
    statement = "".join(text for _, text in tokens).strip()
    if re.search(r"to_json\s*\(\s*\$", statement, re.IGNORECASE):  # ladybug pastes that parameter into the text
        raise QueryError("to_json of a parameter is refused")
    return statement


def _tokens(cypher: str) -> list[tuple[str | None, str]]:
    """Each token's kind and text. A comment is a space."""
    tokens: list[tuple[str | None, str]] = []
    for token in _TOKEN.finditer(cypher):
        kind, text = token.lastgroup, token.group()
        if kind == "unclosed":
            raise QueryError(f"the query's {text} at character {token.start() + 1} is never closed")
        if kind == "other" or (kind in ("word", "parameter") and "`" not in text):
            for at, character in enumerate(text, token.start() + 1):
                if not _fits_a_name(character):
                    raise QueryError(f"the query has {character!r} outside quotes, at character {at}")
        if kind == "word" and tokens and tokens[-1][0] in ("number", "parameter"):
            tokens.append(("space", " "))
        tokens.append((kind, " " if kind == "space" else text))
    return tokens


def _fits_a_name(character: str) -> bool:
    return f"a{character}".isidentifier() or unicodedata.category(character) == "Sc"  # a currency sign, such as $
