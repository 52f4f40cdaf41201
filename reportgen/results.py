"""A finished audit, as Python sees it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec

from reportgen.inputs.settings import choice
from reportgen.record import Record
from reportgen.record.base import Status, Verdict
from reportgen.record.checks import AnyCheck, Reproduction
from reportgen.record.claims import Claim
from reportgen.record.groups import Group
from reportgen.record.model import Coefficient, Term
from reportgen.rendering import outputs, terminal
from reportgen.wording.document import Document
from reportgen.wording.printable import printable
from reportgen.wording.review import TrackedFinding

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Entry = TypeVar("Entry", bound=msgspec.Struct)
_CLAIM_COLUMNS = (
    "kind",
    "about",
    "text",
    "verdict",
    "cause",
    "estimate",
    "se",
    "ci_low",
    "ci_high",
    "p_value",
)
_CHECK_COLUMNS = ("status", "reason")


class Claims(tuple[Claim, ...]):
    """An audit's claims, the stated ones first."""

    __slots__ = ()

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row for each claim: its text, verdict, estimate and interval."""
        return _frame(self, _CLAIM_COLUMNS)


class Named(dict[str, Entry], Generic[Entry]):
    """An audit's checks, coefficients or terms, by name."""

    def __init__(self, entries: Mapping[str, Entry], columns: Iterable[str]) -> None:
        super().__init__(entries)
        self._columns = tuple(columns)

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row for each entry, indexed by name."""
        return _frame(self.values(), self._columns, index=list(self))


class Audit:
    """The findings of one audit, as `reportgen.audit` and `reportgen.load` return them.

    It holds no rows, unless it was asked to embed them. Printing it gives the command's summary, and a
    notebook displays the same.

    Attributes
    ----------
    claims : tuple of Claim
        Each has its `text`, its `verdict`, and the `cause` of a verdict other than "supported".
    checks : dict
        Each check by its id, such as "variance_inflation", with its `status` and what it found.
    coefficients : dict
        Each coefficient by name, with its `estimate`, `se`, `ci_low` and `ci_high`.
    terms : dict
        Each term of the formula by name, with its `df` and `vif`.
    groups : tuple of Group
        The sets of terms that overlap. Each has its `members`.
    record : Record
        All of the above, and everything else that a report shows.

    Examples
    --------
    The claims, checks, coefficients and terms can each become a pandas frame.

    >>> import reportgen
    >>> from reportgen.demo import TEN_MONTHS
    >>> audit = reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra + chandana")
    >>> audit.groups[0].members
    ('nakshatra', 'chandana')
    >>> audit.terms.to_frame()["vif"].round().to_dict()
    {'nakshatra': 15001.0, 'chandana': 15001.0}
    """

    def __init__(
        self,
        record: Record,
        templates: Path | None = None,
        data: bytes | None = None,
        inputs: Sequence[Path] = (),
    ) -> None:
        self.record = record
        self.claims = Claims(record.claims)
        self.checks: Named[AnyCheck] = Named(record.checks, _CHECK_COLUMNS)
        self.coefficients = Named(record.coefficients, Coefficient.__struct_fields__)
        self.terms = Named(record.terms, Term.__struct_fields__)
        self.groups: tuple[Group, ...] = record.groups
        self._templates = templates
        self._data = data
        self._inputs = inputs

    @property
    def findings(self) -> tuple[TrackedFinding, ...]:
        """The audit's findings, the reviewer's own, and those of the previous version that are closed.

        Each has an `id` that lasts from one version to the next, a `severity`, `text` and `action`, a
        `status` and the owner's `response`. The status is "open", "closed", or that of the response.

        Examples
        --------
        >>> import reportgen
        >>> from reportgen.demo import TEN_MONTHS
        >>> first = reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra + chandana")
        >>> second = reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra", previous=first)
        >>> [each.status for each in second.findings if each.id == first.findings[0].id]
        ['closed']
        """
        return tuple(Document(self.record).review.entries)

    def to_dict(self) -> dict[str, Any]:
        """The record as plain dicts and lists, as it is stored in a report.

        Examples
        --------
        >>> import reportgen
        >>> from reportgen.demo import TEN_MONTHS
        >>> reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra").to_dict()["rows"]["used"]
        10
        """
        return self.record.to_dict()

    def save(self, *paths: str | os.PathLike[str]) -> None:
        """Write a report to each path. If one cannot be made, none is written.

        It is safe to call from several threads.

        Parameters
        ----------
        *paths : str or path
            Each ends in .pdf, .html, .json, .md, .eml, .docx or .xlsx, which chooses its format.
            A file of that name is replaced, unless it is one that the audit read.

        Examples
        --------
        >>> import reportgen
        >>> from reportgen.demo import TEN_MONTHS
        >>> reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra").save("audit.html", "audit.json")
        """
        hashes = self.record.provenance.file_hashes.values()
        checked = outputs.output_paths(paths, self._inputs, input_hashes=hashes)
        outputs.save(self.record, checked, self._templates, self._data)

    def figures(self) -> dict[str, "Figure"]:
        """The report's charts as matplotlib figures, with their labels.

        They are "effects", "coefficient_range", "fit_comparison" and "correlations", and then
        "curve:INPUT", "pair:A,B" and "joint_region:A,B". A chart that the report does not have is absent.

        Examples
        --------
        >>> import reportgen
        >>> from reportgen.demo import TEN_MONTHS
        >>> figures = reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra + chandana").figures()
        >>> figures["coefficient_range"].savefig("range.png", dpi=200)
        """
        from reportgen.plotting.whole import figures
        from reportgen.rendering.environment import Templates

        return figures(Document(printable(self.record), Templates(self._templates).catalogue))

    def failing(self, verdict: str) -> list[Claim]:
        """The claims that would fail the command's `--fail-on` gate.

        The gate judges the stated claims or, if none is stated, the automatic ones. If the reproduction
        check failed, the verdicts are those of another model than the one handed over, and all of these
        claims fail.

        Parameters
        ----------
        verdict : str
            A claim fails if it has this verdict or a worse one. From worst to best, they are
            "not_identifiable", "contradicted", "not_established", "fragile" and "unchallenged".

        Examples
        --------
        >>> import reportgen
        >>> from reportgen.demo import TEN_MONTHS
        >>> claims = ["chandana > 0", "nakshatra + chandana > 0"]
        >>> audit = reportgen.audit(TEN_MONTHS, "vasant ~ nakshatra + chandana", claims=claims)
        >>> [claim.about for claim in audit.failing("fragile")]
        [('chandana',)]
        """
        best_that_fails = Verdict(choice("fail_on", verdict))
        gated = [claim for claim in self.claims if claim.kind == "stated"] or list(self.claims)
        if reproduction_failed(self.record):
            return gated
        return [claim for claim in gated if claim.verdict.rank <= best_that_fails.rank]

    def __repr__(self) -> str:
        summary = terminal.summary(self.record)
        if self._data is None:
            return summary
        return f"{summary}\n\nData are embedded: a PDF, HTML or email report will carry every row."

    def _repr_html_(self) -> str:
        from reportgen.rendering.html import notebook_summary

        return notebook_summary(self.record, embedded_data=self._data is not None)


def reproduction_failed(record: Record) -> bool:
    """Whether coefficients were handed over, and the refit does not give them."""
    check = record.check(Reproduction)
    return check is not None and check.status is Status.FAIL


def _frame(
    rows: Iterable[msgspec.Struct], columns: Iterable[str], index: list[str] | None = None
) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(msgspec.to_builtins(list(rows)), index=index, columns=list(columns))
