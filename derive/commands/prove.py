"""Prove the theorems, or a statement of your own, for every number of rows and columns.

Each proof is a certificate that the checker replays. With no name, all theorems are proved. A statement is an
identity or an inequality. It is proved, refuted by an exact example, or left undecided.

  derive prove qr welford
  derive prove 'sum((x - mean(x))*y) = Sxy'
  derive prove 'Sxy^2/(Sxx*Syy) <= 1' --given 'Sxx != 0' --given 'Syy != 0'
"""

import argparse
import json
import re

from derive.commands import DONE, FAILED, UNDECIDED, add_declarations


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME|STATEMENT",
        help="a theorem; a form, for all theorems about it; or one statement of your own",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print JSON: an object for each theorem in a list, or one for a statement",
    )
    group = parser.add_argument_group("a statement")
    group.add_argument("--given", action="append", default=[], metavar="CONDITION", help="may be repeated")
    add_declarations(group)


def run(args: argparse.Namespace) -> int:
    if any(not re.fullmatch(r"[\w-]*", name) for name in args.names):
        return _decide(args)
    if args.given or args.const or args.matrix or args.definite:
        raise ValueError("--given, --const, --matrix and --definite go with a statement, such as 'Sxx >= 0'")
    return _prove_theorems(args)


def _decide(args: argparse.Namespace) -> int:
    from derive.statements.deciding import decide

    if len(args.names) > 1:
        raise ValueError("give one statement, in quotes, and each of its conditions after --given")
    answer = decide(args.names[0], args.given, args.const, args.matrix, args.definite)
    print(json.dumps(vars(answer), indent=2) if args.json else answer)
    return {"proved": DONE, "refuted": FAILED}.get(answer.verdict, UNDECIDED)


def _prove_theorems(args: argparse.Namespace) -> int:
    from derive.algebra.printing import text
    from derive.prover import Proof
    from derive.reader.solvers.rounding import rounding_theorems
    from derive.theorems import all_theorems, select

    rows, rounding = [], rounding_theorems()
    names = [name for name in args.names if name not in rounding]
    for theorem in select(names) if args.names else all_theorems().values():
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
    for name, contract in rounding.items():
        if name in args.names or not args.names:
            reason = contract.failure()
            rows.append(
                {
                    "name": name,
                    "title": contract.title,
                    "statement": contract.statement,
                    "claims": [contract.statement],
                    "conditions": list(contract.conditions),
                    "forms": [],
                    "verdict": "undecided" if reason else "proved",
                    "certificate_steps": None,
                    "reason": reason,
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
