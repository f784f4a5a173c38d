"""`vdn schema`: what a Cypher query can name."""

import argparse
import json
from typing import Any

lazy from vdn.query import schema


def add_parser(subparsers: Any) -> None:
    summary = "list the labels, relationships and properties that `vdn query` can use"
    parser = subparsers.add_parser("schema", help=summary, description=summary)
    parser.add_argument("--json", action="store_true", help="print one object a line")


def run(args: argparse.Namespace) -> int:
    for label in schema():
        if args.json:
            print(json.dumps(label._asdict()))
            continue
        print(f"(:{label.ends[0]})-[:{label.name}]->(:{label.ends[1]})" if label.ends else f"(:{label.name})")
        for name, kind in label.properties.items():
            print(f"  {name:14} {kind}")
    return 0
