"""All the text of a report, as plain data. Each part is composed when it is first asked for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from reportgen.record import Record
from reportgen.wording import anchors
from reportgen.wording.appendix import EDITABLE_COPY, Appendix, appendix
from reportgen.wording.checks import CheckText, describe_checks
from reportgen.wording.claim_table import (
    ClaimTable,
    claims_left_off_paper,
    stress_tests,
    term_links,
)
from reportgen.wording.controls import control_sentences, shares_table
from reportgen.wording.data_tables import DataTable, data_tables
from reportgen.wording.decision import Decision, decide
from reportgen.wording.findings import findings
from reportgen.wording.findings.base import Finding
from reportgen.wording.groups import MOST_GROUPS, GroupText, describe_group
from reportgen.wording.heading import date
from reportgen.wording.input_entries import InputEntry, input_entries, inputs_by_verdict
from reportgen.wording.remedies import Remedies, centring_table, describe_remedies
from reportgen.wording.sections import CENTRING, GROUPS_IN_FULL, LABELS, Section, sections
from reportgen.wording.suggestion import SuggestionText, describe_suggestion
from reportgen.wording.tables import Link, Mark, TextTable
from reportgen.wording.words import Words


class Document:
    """What templates know as `document`. They arrange it, and compose no sentence of their own.

    `record` must already be printable. `embedded_data` says whether the file will carry the data, and
    `unprintable` describes the characters that no font has. Page one leaves `squeeze` points unused.
    An `editable` copy carries no record.
    """

    labels = LABELS
    centring_note = CENTRING
    groups_in_full = GROUPS_IN_FULL

    def __init__(
        self,
        record: Record,
        embedded_data: bool = False,
        unprintable: Sequence[str] = (),
        squeeze: float = 0,
        editable: bool = False,
    ) -> None:
        self.record = record
        self.words = Words(record)
        self.date = date(self.words)
        self._embedded_data = embedded_data
        self._unprintable = unprintable
        self._squeeze = squeeze
        self._editable = editable

    @cached_property
    def decision(self) -> Decision:
        """Page one."""
        return decide(self.words, self.findings, self._embedded_data, self._squeeze)

    @cached_property
    def sections(self) -> list[Section]:
        """The parts that follow page one."""
        has_remedies = bool(self.suggestion or self.remedies or self.centring)
        return sections(self.words, has_remedies, bool(self.findings))

    @cached_property
    def claims(self) -> ClaimTable:
        """Every claim, with its verdict."""
        return ClaimTable(self.words)

    @cached_property
    def stress_tests(self) -> dict[str, list[tuple[str, Mark]]]:
        """The result of each test of each claim, by the claim's number. Paper has no room for them."""
        return {self.words.number(claim): stress_tests(self.words, claim) for claim in self.record.claims}

    @cached_property
    def inputs(self) -> list[InputEntry]:
        """All that is said of each input."""
        return input_entries(self.words, self.claims, self.checks, self.findings)

    @cached_property
    def inputs_by_verdict(self) -> list[tuple[str, str]]:
        """Each verdict with the inputs that have it, for a summary that has no chart."""
        return inputs_by_verdict(self.words)

    @cached_property
    def controls(self) -> list[str]:
        """The sentences on what the model only adjusts for."""
        return control_sentences(self.words)

    @cached_property
    def control_shares(self) -> TextTable | None:
        """How much of each input the controls take."""
        return shares_table(self.words)

    @cached_property
    def suggestion(self) -> SuggestionText | None:
        """A smaller formula with no group, and what it costs."""
        return describe_suggestion(self.words)

    @cached_property
    def groups(self) -> list[GroupText]:
        """The groups that are described."""
        shown = min(len(self.record.groups), MOST_GROUPS)
        return [describe_group(self.words, index) for index in range(shown)]

    @cached_property
    def remedies(self) -> list[tuple[str, Remedies]]:
        """The title and the remedies of each group that has some."""
        titled = []
        for index, group in enumerate(self.groups):
            remedies = describe_remedies(self.words, index)
            if remedies.options:
                titled.append((group.title, remedies))
        return titled

    @cached_property
    def centring(self) -> TextTable | None:
        """The terms whose overlap centring would remove."""
        return centring_table(self.words)

    @cached_property
    def checks(self) -> list[CheckText]:
        """Every check, assessed or not."""
        return describe_checks(self.words)

    @cached_property
    def findings(self) -> list[Finding]:
        """The numbered findings, with the gravest first."""
        return findings(self.words)

    @cached_property
    def appendix(self) -> Appendix:
        """The full tables, the method, and where the report came from."""
        unlisted = claims_left_off_paper(self.words)
        found = appendix(self.words, unlisted, self._embedded_data, self._unprintable)
        return replace(found, closing=EDITABLE_COPY) if self._editable else found

    @cached_property
    def data_tables(self) -> list[DataTable]:
        """The tables that can be downloaded."""
        return data_tables(self.words, self.findings)

    @cached_property
    def references(self) -> dict[str, str]:
        """The place of each claim, by its number. A number that is also in a column's name has none."""
        names = " ".join([self.record.model.formula, *map(self.words.term, self.record.terms)])
        taken = set(re.findall(r"\w+", names))
        numbers = map(self.words.number, self.record.claims)
        return {number: anchors.of_claim(number) for number in numbers if number not in taken}

    def links_to(self, terms: Sequence[str]) -> list[Link]:
        """A link to the entry of each of these terms."""
        return term_links(self.words, terms)
