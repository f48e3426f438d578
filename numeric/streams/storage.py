"""The Accumulator's file format: a header line with a checksum, then JSON. docs/streams.md specifies it."""

import hashlib
import json
import math
from typing import Any

from flint import fmpq

from numeric.core.model import Model, make_model
from numeric.results.log_weights import NOT_KEPT
from numeric.solve.exact.moments import ExactMoments
from numeric.streams.totals import DTYPES, Totals

MAGIC = b"provenfit-accumulator"
VERSION = b"2"
READABLE = (b"1", VERSION)  # version 2 only adds names of dtypes


def encode(model: Model, totals: Totals | None) -> bytes:
    document: dict[str, Any] = {"model": options(model), "totals": None}
    if totals:
        document["totals"] = {
            "batch": totals.batch,
            "columns": totals.columns,
            "responses": totals.responses,
            "dtypes": [sorted(dtypes) for dtypes in totals.dtypes],
            "members": [
                {"n": own.count, "products": [list(map(_rational_text, row)) for row in own.rows]}
                for own in totals.moments
            ],
        }
    body = json.dumps(document).encode() + b"\n"
    return b" ".join((MAGIC, VERSION, _checksum(body))) + b"\n" + body


def decode(content: bytes, source: str) -> tuple[Model, Totals | None]:
    """Read what `encode` wrote. `source` names it in messages."""
    header, _, body = content.partition(b"\n")
    magic, version, checksum, *_ = *header.split(b" ", 2), b"", b""
    if magic != MAGIC:
        raise ValueError(f"{source} is not a saved Accumulator. Pass what Accumulator.save wrote.")
    if version not in READABLE and version.isdigit():
        raise ValueError(
            f"{source} has format version {version.decode():.9}, and this release reads up to "
            f"{VERSION.decode()}. Upgrade provenfit."
        )
    try:
        _require(version in READABLE and checksum == _checksum(body), "its checksum does not match")
        document = json.loads(body)
        model = make_model(**document["model"])
        return model, None if document["totals"] is None else _totals(model, **document["totals"])
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(
            f"{source} is damaged ({error}). Restore it from a copy, or accumulate the rows again."
        ) from error


def options(model: Model) -> dict[str, Any]:
    """The keyword arguments that make this model."""
    return {
        "intercept": model.intercept,
        "degree": model.degree,
        "ridge": model.ridge,
        "missing": "drop" if model.drop else "raise",
        "statistics": model.statistics,
    }


def _totals(model: Model, batch: Any, columns: Any, responses: Any, dtypes: Any, members: Any) -> Totals:
    k = model.slots(len(dtypes) - 1)
    for member in members:
        _require(
            [len(row) for row in member["products"]] == [*range(1, k + 2)],
            "the products do not match the columns",
        )
    moments = [
        ExactMoments.of(member["n"], k, [_rational(entry) for row in member["products"] for entry in row])
        for member in members
    ]
    for count in (*batch, *(own.count for own in moments)):
        _require(type(count) is int and count >= 0, "a count is not a whole number")
    _require(0 < len(moments) == math.prod(batch), "the members do not fill the batch")
    _require(all(seen and DTYPES.issuperset(seen) for seen in dtypes), "a dtype is unknown")
    _require(columns is None or len(columns) == len(dtypes) - 1, "the names do not match the columns")
    return Totals(moments, tuple(batch), list(map(frozenset, dtypes)), columns, responses, NOT_KEPT)


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def _rational_text(value: fmpq) -> str:
    return f"{int(value.p):x}/{int(value.q):x}"  # Python limits the length of decimal integers


def _rational(text: str) -> fmpq:
    numerator, denominator = text.split("/")
    return fmpq(int(numerator, 16), int(denominator, 16))
