"""`vdn query`: Cypher -> rows."""

import argparse
import json
import sys
from decimal import Decimal
from typing import Any

lazy import orjson

from vdn.cli import arguments
from vdn.cli.process import say
from vdn.errors import QueryError
from vdn.support.terminal import print_table
lazy from vdn import load


def add_parser(subparsers: Any) -> None:
    summary = "run a Cypher query that reads a library's network"
    parser = subparsers.add_parser("query", help=summary, description=summary)
    add = parser.add_argument
    add("library", metavar="LIB.vdn")
    add("cypher", metavar="CYPHER", help="the query, or - to read it from standard input")
    add("--param", action="append", default=[], metavar="NAME=TEXT", help="text for $NAME; may be repeated")
    add("--param-json", action="append", default=[], metavar="NAME=JSON", help="the same for a number or a list")
    add("--json", action="store_true", help="print one object a line, keyed by column")
    add("--timeout", type=arguments.positive(float), default=10.0, metavar="SECONDS", help="(default: 10)")


def run(args: argparse.Namespace) -> int:
    parameters: dict[str, Any] = _named(args.param)
    for name, text in _named(args.param_json).items():
        try:
            parameters[name] = orjson.loads(text)
        except ValueError as cause:
            raise QueryError(f"--param-json {name}: {cause}") from None
    cypher = sys.stdin.buffer.read(1 << 20).decode(errors="surrogateescape") if args.cypher == "-" else args.cypher
    rows = load(args.library).query(cypher, parameters, timeout=args.timeout)
    if args.json:
        for row in rows:
            print(json.dumps(_jsonable(row)))
    elif rows:
        print_table([list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)])
    else:
        say("no rows")
    return 0


def _named(pairs: list[str]) -> dict[str, str]:
    if bare := [pair for pair in pairs if "=" not in pair]:
        raise QueryError(f"a parameter is given as NAME=VALUE, not {bare[0]!r}")
    return {name.removeprefix("$"): text for name, _, text in (pair.partition("=") for pair in pairs)}


def _jsonable(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_jsonable(item) for item in value]
    if isinstance(value, Decimal):  # as a sum of integers comes
        return int(value) if value == int(value) else float(value)
    if isinstance(value, float):
        return value if value - value == 0 else None  # JSON has no NaN or infinity
    return value if value is None or isinstance(value, int | str) else str(value)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json.dumps(_jsonable(value), ensure_ascii=False)
