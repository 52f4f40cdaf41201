"""Assembles the claims: the author's, each group's, and each input's."""

from collections.abc import Iterator, Sequence

from reportgen.analysis.challenges import Region
from reportgen.analysis.judging import Judge
from reportgen.analysis.questions import Subject, automatic_subjects
from reportgen.analysis.study import Study
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.new_rows import Reach
from reportgen.engine.submodels import without
from reportgen.inputs.claims import Assertion
from reportgen.record.base import Verdict
from reportgen.record.claims import Cause, Claim, NewRows
from reportgen.record.model import RowCount

BEYOND_SHARE = 0.05


def stated_claims(study: Study) -> list[Claim]:
    claims, design = [], study.design
    for k, (stated, assertion) in enumerate(zip(study.options.claims, study.assertions, strict=True)):
        columns = [study.column_named[name] for name in assertion.weights]
        terms = list(dict.fromkeys(design.term_of[j] for j in columns if j))
        single = columns[0] if len(columns) == 1 else None
        bounds = {"above": assertion.above, "below": assertion.below}
        region = Region(**{side: bound for side, bound in bounds.items() if bound is not None})
        ruling = study.judge.quantity(
            design.width + k,
            None if region == Region() else region,
            [name for t in terms for name in design.terms[t].inputs],
            _doubt(study, terms),
            study.directed.get(single or 0),
        )
        claims.append(
            Claim(
                kind="stated",
                about=study.names(terms) or (design.columns[0].name,),
                text=stated.claim,
                subject=_label(study, assertion),
                contrast=_contrast(study, assertion),
                coefficient=None if single is None else design.columns[single].name,
                sentence=stated.sentence,
                group=_group(study, terms),
                weights=assertion.weights,
                above=assertion.above,
                below=assertion.below,
                **ruling,
            )
        )
    return claims


def automatic_claims(study: Study, stated: Sequence[Claim]) -> list[Claim]:
    claims = (
        _claim(study, study.judge, subject, _doubt(study, subject.terms), _group(study, subject.terms))
        for subject in study.subjects
    )
    return [claim for claim in claims if not any(_says_the_same(other, claim) for other in stated)]


def combined_claims(study: Study) -> Iterator[Claim]:
    """Each kept member's own claim in the reduced model."""
    if not study.groups:
        return
    design = study.design
    fit, errors = study.reduced
    subjects = automatic_subjects(design, study.set_aside)
    directed = [subject.column for subject in subjects if subject.column is not None]
    # Only members get a claim. The other inputs count among the many tests.
    members = [j for j in directed if design.term_of[j] in study.group_of]
    directed = members + [j for j in directed if design.term_of[j] not in study.group_of]
    tests = without(study.model, fit, [design.columns_of(s.terms) for s in subjects if s.column is None])
    evidence = study.examine(fit, errors, design.to_raw[directed], tests, len(members))
    judge = Judge(evidence, study.covariance, subjects, {j: k for k, j in enumerate(directed)})
    done: set[Subject] = set()
    for index, group in enumerate(study.groups):
        for member in group.kept:
            holders = [subject for subject in subjects if member in subject.terms]
            subject = min(holders, key=lambda each: each.terms.index(member), default=None)
            if subject and subject not in done:
                done.add(subject)
                weights = _as_sum(study, fit, subject.column, group.members) if subject.column else {}
                yield _claim(study, judge, subject, "weak_evidence", index, combined=weights)


def _claim(
    study: Study,
    judge: Judge,
    subject: Subject,
    doubt: Cause,
    group: int | None,
    combined: dict[str, float] | None = None,
) -> Claim:
    column = None if subject.column is None else study.design.columns[subject.column]
    return Claim(
        kind="combined" if combined is not None else "direction" if column else "term",
        about=study.names(subject.terms),
        text="",  # The wording stage writes it.
        subject=column.label if column else subject.input,
        coefficient=column.name if column else None,
        contrast=column.contrast if column else None,
        group=group,
        weights=combined or {},
        **judge.automatic(subject, doubt),
    )


def _as_sum(study: Study, reduced: Fit, column: int, members: Sequence[int]) -> dict[str, float]:
    """The reduced model's coefficient as a weighted sum of the audited ones. Exact for least squares."""
    design, weights = study.design, {study.design.columns[column].name: 1.0}
    aside = design.columns_of(study.set_aside)
    absorbs = (
        (design.to_raw[column] @ reduced.whitener) @ reduced.span.orthonormal.T @ reduced.summary.columns
    )
    for j, weight in zip(aside, (absorbs @ design.raw_basis(aside)[:, 1:]).tolist(), strict=True):
        least = 1e-9 if design.term_of[j] in members else 0.01  # Other groups leak in only a little.
        if abs(weight) * study.spreads[column] > least * study.spreads[j] > 0:
            weights[design.columns[j].name] = weight
    return weights


def prediction_claim(study: Study, reach: Reach, count: RowCount) -> Claim:
    allowed = BEYOND_SHARE + 1 / study.model.rows.layout.count
    verdict: Verdict = Verdict.SUPPORTED
    cause: Cause | None = None
    if study.model.separated:
        verdict, cause = Verdict.NOT_IDENTIFIABLE, "separation"
    elif reach.unpredictable > allowed * count.used:
        verdict, cause = Verdict.NOT_IDENTIFIABLE, "exact_dependency"
    elif reach.beyond > allowed * count.used:
        verdict, cause = Verdict.NOT_ESTABLISHED, "overlap" if study.groups else "extrapolation"
    return Claim(
        kind="prediction",
        about=study.names(range(len(study.design.terms))),
        text="",
        subject="new rows",
        verdict=verdict,
        cause=cause,
        new_rows=NewRows(count.used, count.dropped, reach.beyond, reach.unpredictable, allowed),
    )


def _says_the_same(stated: Claim, automatic: Claim) -> bool:
    """Whether a stated claim gives this coefficient's sign, and no evidence for the other sign is lost."""
    if automatic.kind != "direction" or stated.coefficient != automatic.coefficient:
        return False
    if (stated.above, stated.below) not in ((0, None), (None, 0), (None, None)):
        return False
    return stated.verdict == automatic.verdict


def _group(study: Study, terms: Sequence[int]) -> int | None:
    return next((study.group_of[t] for t in terms if t in study.group_of), None)


def _doubt(study: Study, terms: Sequence[int]) -> Cause:
    return "weak_evidence" if _group(study, terms) is None else "overlap"


def _contrast(study: Study, assertion: Assertion) -> tuple[str, str, str] | None:
    """The input and the two levels, if the claim compares one level with another."""
    weights = assertion.weights
    found = [
        study.design.columns[study.column_named[name]].contrast
        for name in sorted(weights, key=lambda name: -weights[name])
    ]
    match sorted(weights.values()), found:
        case [1], [only]:
            return only
        case [-1, 1], [(name, level, _), (same, other, _)] if name == same:
            return name, level, other
    return None


def _label(study: Study, assertion: Assertion) -> str:
    if contrast := _contrast(study, assertion):
        return "{}: {} against {}".format(*contrast)
    text = ""
    for name, weight in sorted(assertion.weights.items(), key=lambda item: item[1] < 0):
        label = study.design.columns[study.column_named[name]].label
        label = f"({label})" if len(assertion.weights) > 1 and ": " in label else label
        multiple = "" if abs(weight) == 1 else f"{abs(weight):g} × "
        text += f" {'−' if weight < 0 else '+'} {multiple}{label}"
    return text.removeprefix(" + ").strip()
