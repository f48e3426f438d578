"""Prove the theorems, for every number of rows and columns.

Each proof is a certificate that the checker replays. With no name, all theorems are proved.
"""

import argparse
import json

from derive.commands import DONE, FAILED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="a theorem, or a form for all theorems about it"
    )
    parser.add_argument("--json", action="store_true", help="print a list of objects in place of the table")


def run(args: argparse.Namespace) -> int:
    from derive.algebra.printing import text
    from derive.prover import Proof
    from derive.theorems import all_theorems, select

    rows = []
    for theorem in select(args.names) if args.names else all_theorems().values():
        result = theorem.prove()
        rows.append(
            {
                "name": theorem.name,
                "title": theorem.title,
                "statement": theorem.statement,
                "claims": [text(claim) for claim in theorem.claims],
                "conditions": [condition.words for condition in theorem.conditions],
                "forms": list(theorem.forms),
                "verdict": "proved" if result else "undecided",
                "certificate_steps": len(result.certificate) if isinstance(result, Proof) else None,
                "reason": None if isinstance(result, Proof) else result.reason,
            }
        )
    if args.json:
        print(json.dumps(rows, indent=2))
    else:
        _print_table(rows)
    return DONE if all(row["verdict"] == "proved" for row in rows) else FAILED


def _print_table(rows: list[dict]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    whole = [Column(heading, no_wrap=True) for heading in ("Name", "Verdict")]
    table = Table(*whole, "Theorem", "Provided that", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        conditions = "; ".join(row["conditions"]) or "always"
        table.add_row(
            row["name"], row["verdict"], row["title"], conditions, style="red" if row["reason"] else None
        )
    console = Console(markup=False, highlight=False)
    console.width = console.width if console.is_terminal else 150
    console.print(table)
    failures = [f"{row['name']}: {row['reason']}" for row in rows if row["reason"]]
    print("", *failures, f"{len(rows) - len(failures)} of {len(rows)} proved, for all sizes.", sep="\n")
