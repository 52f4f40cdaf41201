"""The claims that every audit makes: one for each input, and those that speak of a group together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from reportgen.analysis.challenges.base import Estimand
from reportgen.analysis.claims.verdicts import PendingClaim
from reportgen.analysis.evidence import Evidence, FitEvidence, examine_together
from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.grouping import TermBlock
from reportgen.analysis.subjects import Subject
from reportgen.engine.algebra.arrays import NEGLIGIBLE
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.model import FittedModel
from reportgen.phrases import listed
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim

OTHER_GROUP_MATTERS = 0.01  # Standard deviations of its own, for each of the subject's.


def doubt_about(collinearity: Collinearity, terms: Sequence[int]) -> str:
    """The cause to give if a claim about these terms is not established."""
    return "weak_evidence" if collinearity.first_group(terms) is None else "overlap"


def input_claims(collinearity: Collinearity, evidence: FitEvidence) -> list[PendingClaim]:
    return [_about(collinearity, evidence, subject) for subject in evidence.subjects.all]


def block_claims(
    collinearity: Collinearity, evidence: Evidence, blocks: Sequence[TermBlock]
) -> tuple[FitEvidence, list[PendingClaim]]:
    """For each block, the effect of one step along its component, and the evidence to judge that on.

    Among the many tests, a block takes the place of its members.
    """
    full = evidence.full
    pending = [_about_block(collinearity, full, block, evidence.block_lines[block]) for block in blocks]
    in_blocks = {t for block in blocks for t in block.members}
    family = {subject: p for subject, p in full.p_values.items() if in_blocks.isdisjoint(subject.terms)}
    for each in pending:
        assert each.estimand.subject
        family[each.estimand.subject] = full.estimates.p_values[each.estimand.line]
    return replace(full, p_values=family), pending


def _about_block(collinearity: Collinearity, full: FitEvidence, block: TermBlock, line: int) -> PendingClaim:
    design = collinearity.design
    steps = dict(zip(block.columns, block.steps.tolist(), strict=True))
    claim = Claim(
        kind="combined",
        about=design.names(block.members),
        text="",
        verdict=Verdict.NOT_ESTABLISHED,
        cause="weak_evidence",
        subject=listed(design.terms[t].label for t in block.members),
        group=block.group,
        weights={design.columns[j].name: step for j, step in steps.items()},
    )
    subject = Subject(claim.subject, block.members, column=None)
    return PendingClaim(
        claim,
        Estimand(block.members, full.estimates.contrasts[[line]], line=line, subject=subject, weights=steps),
    )


def joint_claims(
    model: FittedModel, collinearity: Collinearity, evidence: Evidence, groups: Sequence[int]
) -> tuple[FitEvidence, list[PendingClaim]]:
    """For each group whose joint test is significant, that its members matter together, and the evidence."""
    design, subjects = collinearity.design, []
    for members in (tuple(collinearity.groups[index].members) for index in groups):
        subjects.append(Subject(listed(design.terms[t].label for t in members), members, column=None))
    together = examine_together(model, evidence.full, subjects, evidence.wanted)
    pending = []
    for subject in together.tests:
        own = _about(collinearity, together, subject)
        pending.append(
            replace(own, claim=msgspec.structs.replace(own.claim, kind="combined", whole_group=True))
        )
    return together, pending


def reduced_claims(collinearity: Collinearity, reduced: FitEvidence) -> Iterator[PendingClaim]:
    """The own claim, in the reduced model, of each member that speaks for those set aside."""
    done: set[Subject] = set()
    for index, group in enumerate(collinearity.groups):
        for member in collinearity.carriers[index]:
            holders = reduced.subjects.in_term.get(member, ())
            subject = min(holders, key=lambda each: each.terms.index(member), default=None)
            if subject is None or subject in done:
                continue
            done.add(subject)
            weights = {}
            if subject.column is not None:
                weights = _as_sum(collinearity, reduced.estimates.fit, subject.column, group.members)
            own = _about(collinearity, reduced, subject)
            about = own.claim.about
            if len(group.kept) == 1 and collinearity.blocks_in(index):
                about += collinearity.design.names(sorted(group.partners))
            claim = msgspec.structs.replace(
                own.claim, kind="combined", about=about, cause="weak_evidence", group=index, weights=weights
            )
            yield replace(own, claim=claim)


def _about(collinearity: Collinearity, evidence: FitEvidence, subject: Subject) -> PendingClaim:
    design = collinearity.design
    claim = Claim(
        kind="term",
        about=design.names(subject.terms),
        text="",  # The wording stage writes it.
        verdict=Verdict.NOT_ESTABLISHED,
        cause=doubt_about(collinearity, subject.terms),
        subject=subject.input,
        group=collinearity.first_group(subject.terms),
    )
    if subject.column is None:
        test = evidence.tests[subject]
        return PendingClaim(
            claim, Estimand(subject.terms, test.sub_model.hypothesis, test=test, subject=subject)
        )
    column, line = design.columns[subject.column], evidence.lines[subject]
    claim = msgspec.structs.replace(
        claim, kind="direction", subject=column.label, coefficient=column.name, contrast=column.contrast
    )
    return PendingClaim(
        claim,
        Estimand(
            subject.terms,
            evidence.estimates.contrasts[[line]],
            line=line,
            subject=subject,
            weights={subject.column: 1.0},
        ),
    )


def _as_sum(
    collinearity: Collinearity, reduced: Fit, column: int, members: Sequence[int]
) -> dict[str, float]:
    """The reduced model's coefficient as a weighted sum of the audited ones.

    By the omitted-variable formula, each column that was set aside has the weight of its own
    regression on the reduced model. That is exact for least squares.
    """
    design, spreads = collinearity.design, collinearity.spreads
    aside = design.columns_of(collinearity.set_aside)
    regression = (
        (design.to_raw[column] @ reduced.whitener) @ reduced.span.orthonormal.T @ reduced.factored.columns
    )
    weights = {design.columns[column].name: 1.0}
    for j, weight in zip(aside, (regression @ design.raw_basis(aside)[:, 1:]).tolist(), strict=True):
        least = NEGLIGIBLE if design.term_of[j] in members else OTHER_GROUP_MATTERS
        if abs(weight) * spreads[column] > least * spreads[j] > 0:
            weights[design.columns[j].name] = weight
    return weights
