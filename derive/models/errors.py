"""Why a model that can be read has no solution."""

from typing import Literal

Fault = Literal["not linear", "no minimum", "not identifiable", "undefined"]


class Unsolvable(ValueError):
    """`verdict` says which fault the model has, and the message says why."""

    def __init__(self, verdict: Fault, reason: str) -> None:
        super().__init__(reason)
        self.verdict = verdict


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
