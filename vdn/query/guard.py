"""The guard that lets only one reading statement through. ladybug's `read_only` still lets a query touch files.

The engine is given the text as the guard read it, with no comments, so the two cannot disagree on where one ends.
"""

import re
from collections.abc import Collection

from vdn.errors import QueryError

MAX_LENGTH = 100_000  # characters

_TOKEN = re.compile(
    r"""(?P<space>\s+|//[^\r\n]*|/\*.*?\*/)
      | (?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*`)
      | (?P<word>\$?\w+)
      | (?P<unclosed>['"`]|/\*)
      | (?P<sign>[!-~])
      | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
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
    tokens = [(token.lastgroup, token.group()) for token in _tokens(cypher.removeprefix("\ufeff"))]
    while tokens and (tokens[-1][0] == "space" or tokens[-1][1] == ";"):
        tokens.pop()
    if next((text.upper() for kind, text in tokens if kind != "space"), None) not in _OPENING:
        raise QueryError("queries only read: start with MATCH, OPTIONAL MATCH, UNWIND, WITH or RETURN")
    for kind, text in tokens:
        if text == ";":
            raise QueryError("give one statement at a time")
        if kind == "word" and text.upper() in _REFUSED:
            raise QueryError(f"queries only read, so {text.upper()} is refused; write it as `{text}` if it is a name")
        if kind == "word" and text[0] == "$" and text[1:] not in parameters:  # the engine would take it as null
            raise QueryError(f"no value was given for the parameter {text}")
    statement = "".join(" " if kind == "space" else text for kind, text in tokens).strip()
    if re.search(r"to_json\s*\(\s*\$", statement, re.IGNORECASE):  # ladybug pastes that parameter into the text
        raise QueryError("to_json of a parameter is refused")
    return statement


def _tokens(cypher: str) -> list[re.Match[str]]:
    tokens = []
    for token in _TOKEN.finditer(cypher):
        if token.lastgroup == "unclosed":
            raise QueryError(f"the query's {token.group()} at character {token.start() + 1} is never closed")
        if token.lastgroup == "other":
            raise QueryError(f"the query has {token.group()!r} outside quotes, at character {token.start() + 1}")
        tokens.append(token)
    return tokens
