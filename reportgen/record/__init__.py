"""The record: frozen, typed and JSON-ready. It holds all that a report shows."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec

from reportgen.record.base import Check, Frozen, Readiness, Status
from reportgen.record.checks import AnyCheck, ReportedValue
from reportgen.record.claims import ChallengeSummary, Claim
from reportgen.record.groups import Centring, Group, Shrinkage, Suggestion
from reportgen.record.model import (
    Accuracy,
    Coefficient,
    Controls,
    DataNotes,
    FitSummary,
    Forms,
    ModelSummary,
    Profile,
    Provenance,
    RowCount,
    RowStructure,
    Specification,
    Term,
)
from reportgen.record.options import Options, Presentation
from reportgen.record.review import Review

# How a record is laid out. A new optional field does not change it.
FORMAT_VERSION: Literal[2] = 2
# The rules that read a file and judge a model. Raise it in any release that can give another record
# for the same data and options, or `verify` will take the reports of earlier releases for edited ones.
METHOD_VERSION = 3

CheckT = TypeVar("CheckT", bound=Check)


class Record(Frozen, frozen=True):
    """One audit of one model."""

    format_version: Literal[2]
    method_version: Annotated[int, msgspec.Meta(ge=1)]
    model: ModelSummary
    rows: RowCount
    fit: FitSummary | None
    claims: tuple[Claim, ...]
    challenges: tuple[ChallengeSummary, ...]  # Those of its method, in the order in which they are applied.
    checks: dict[str, AnyCheck]
    groups: tuple[Group, ...]
    coefficients: dict[str, Coefficient]
    terms: dict[str, Term]
    condition_indices: tuple[float | None, ...]
    centring: tuple[Centring, ...]
    shrinkage: Shrinkage | None
    data: DataNotes
    options: Options
    reported: tuple[ReportedValue, ...]
    presentation: Presentation
    provenance: Provenance
    forms: Forms = Forms()
    structure: RowStructure = RowStructure()
    controls: Controls = Controls()
    first_stage_f: dict[str, float] = msgspec.field(default_factory=dict)  # By instrumented term.
    suggested_formula: str | None = None  # A smaller model with no group.
    suggestion: Suggestion | None = None  # What it drops, and what that costs.
    profiles: dict[str, Profile] = msgspec.field(default_factory=dict)  # By input.
    specifications: tuple[Specification, ...] = ()
    accuracy: Accuracy | None = None
    review: Review = Review()
    decision: Readiness = Readiness.NOT_READY  # It is worked out last, from all the rest.

    def check(self, kind: type[CheckT]) -> CheckT | None:
        """What one kind of check found, or None if the audit did not include it."""
        found = self.checks.get(kind.check_id())
        return found if isinstance(found, kind) else None

    def fails(self, kind: type[Check]) -> bool:
        """Whether the check of this class was run, and failed."""
        found = self.check(kind)
        return found is not None and found.status is Status.FAIL

    def to_json(self) -> bytes:
        """The record as reports store it: strict JSON in UTF-8."""
        compact = msgspec.json.encode(self, enc_hook=lambda numpy_scalar: numpy_scalar.item())
        return msgspec.json.format(compact, indent=1) + b"\n"

    def to_dict(self) -> dict[str, Any]:
        """The stored JSON as plain dictionaries and lists."""
        return msgspec.json.decode(self.to_json())

    def as_stored(self) -> "Record":
        """The record as a reader gets it back: plain floats, and None for NaN and infinity."""
        return msgspec.json.decode(self.to_json(), type=Record)


def json_schema() -> dict[str, Any]:
    """The JSON Schema of today's format."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Record)}
