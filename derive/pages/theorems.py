"""A theorem as a page, as a short card, and as a line of the index."""

from collections.abc import Sequence

from derive.algebra import Expr, symbols
from derive.pages.markdown import (
    box,
    bullets,
    display,
    fenced,
    inline,
    paragraphs,
    prose,
    section,
    side_by_side,
    table,
)
from derive.prover import Proof
from derive.theorems import all_theorems, by_topic
from derive.theorems.theorem import Theorem


class NotProved(Exception):
    """No page is written for a theorem that the checker has not accepted."""


def link(theorem: Theorem) -> str:
    return f"[{prose(theorem.title)}](../theorems/{theorem.name}.md)"


def page(theorem: Theorem, code: Sequence[str] = ()) -> str:
    """Prove the theorem and describe it. `code` has a Markdown link to each file that rests on it."""
    proof = theorem.prove()
    if not isinstance(proof, Proof):
        raise NotProved(f"the theorem {theorem.name} is not proved: {proof.reason}")
    steps = (
        f"{number}. {prose(step.reason)}\n    {display(step.fact)}"
        for number, step in enumerate(theorem.steps, 1)
    )
    forms = [
        f"The generated code of the form [`{name}`](../forms/{name}.md#generated-code), which it is about."
        for name in theorem.forms
    ]
    return paragraphs(
        f"# {prose(theorem.title)}",
        prose(theorem.statement),
        section("Notation", _shapes(theorem), side_by_side(theorem.definitions())),
        section(
            "Conditions",
            bullets(f"{prose(_sentence(words))}: {inline(fact)}" for fact, words in theorem.conditions)
            or "None: it holds for all data.",
        ),
        section("Claim", box("claim", *map(display, theorem.claims))),
        section("Derivation", box("steps", "\n".join(steps))),
        section(
            "Example",
            "A small case in exact arithmetic: the data, then the left side of each claim.",
            side_by_side(theorem.worked_example()),
        ),
        section(
            "Replay the proof",
            fenced(f"derive prove {theorem.name}", "sh"),
            f"While this page was built, the checker accepted a certificate of {len(proof.certificate)} "
            "steps for the derivation and the claim, with the sizes left as symbols.",
        ),
        section("Code", bullets([*forms, *(f"{file}, whose method rests on it." for file in code)])),
        _neighbours(theorem),
    )


def card(theorem: Theorem) -> str:
    """The statement, for a page that leaves the derivation to a link."""
    conditions = " and ".join(condition.words for condition in theorem.conditions)
    words = theorem.statement + (f" This holds if {conditions}." if conditions else "")
    return box("claim", f"**Theorem: {link(theorem)}.** {prose(words)}")


def index() -> str:
    return paragraphs(
        *(
            section(topic, table(["Theorem", "What it says"], ([link(t), prose(t.statement)] for t in found)))
            for topic, found in by_topic().items()
        )
    )


def _sentence(words: str) -> str:
    """A leading symbol keeps its case: x is not X."""
    first = words.split()[0]
    return words[0].upper() + words[1:] if first in ("the", "no", "a") else words


def _shapes(theorem: Theorem) -> str:
    groups: dict[str, list[str]] = {}
    for symbol in symbols(*(fact.term for fact in theorem.facts)):
        groups.setdefault(_shape(symbol), []).append(inline(symbol))
    return "Sizes: " + "; ".join(f"{', '.join(found)} ({shape})" for shape, found in groups.items()) + "."


def _shape(symbol: Expr) -> str:
    sizes = ("+".join(map(str, dim)) if set(dim) != {1} else str(len(dim)) for dim in symbol.shape)
    return "scalar" if symbol.is_scalar else " × ".join(f"({s})" if "+" in s else s for s in sizes)


def _neighbours(theorem: Theorem) -> str:
    ordered = list(all_theorems().values())
    place = [other.name for other in ordered].index(theorem.name)
    before = [f"← {link(other)}" for other in ordered[:place][-1:]]
    after = [f"{link(other)} →" for other in ordered[place + 1 :][:1]]
    return box("neighbours", *before, "[All theorems](index.md)", *after)
