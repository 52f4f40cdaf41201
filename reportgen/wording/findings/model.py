"""Findings about the model's rows, its columns and its form."""

from collections.abc import Iterator

from reportgen.phrases import agree, listed
from reportgen.record.checks import ExactDependency
from reportgen.wording.cautions import certain_outcomes, dropped_share
from reportgen.wording.conclusion import LEAK_DF, follow_up_leak
from reportgen.wording.findings.base import HIGH, LOW, MEDIUM, Finding
from reportgen.wording.no_rows import NEXT_STEP, untested
from reportgen.wording.standing import inputs_of, named
from reportgen.wording.words import Words, capital


def exact_fit(words: Words) -> Iterator[Finding]:
    """The fit leaves no error, or has too few rows to leave any."""
    record, fit = words.record, words.record.fit
    if record.model.too_few_rows and (fit is None or fit.perfect):
        yield Finding(HIGH, f"There are {words.rows_for_columns}.", "Collect more rows, or use fewer inputs.")
    elif fit and fit.perfect:
        if (fit.residual_df or 0) >= LEAK_DF:
            action = "Check whether an input was computed from the outcome."
        else:
            action = "Collect more rows, so that the error can be measured."
        yield Finding(HIGH, f"The model reproduces {words.outcome} with no error.", action)


def separation(words: Words) -> Iterator[Finding]:
    """Some outcomes are predicted with certainty, so some coefficients are infinite."""
    record, fit = words.record, words.record.fit
    if fit is None or not fit.separated_rows:
        return
    infinite = {name: each for name, each in record.coefficients.items() if each.unidentified == "separation"}
    terms = tuple(dict.fromkeys(each.term for each in infinite.values() if each.term))
    names = listed(dict.fromkeys(words.coefficient(name) for name, each in infinite.items() if each.term))
    text = f"{capital(certain_outcomes(words))}, so there is no finite estimate for {names}."
    claims = [claim for claim in words.separate if set(claim.about) & set(terms)]
    bounded = [claim for claim in claims if claim.likelihood_ratio and claim.verdict.stands]
    if bounded:
        text += f" The direction of {inputs_of(words, bounded)} holds all the same."
    if fit.separated_rows > record.rows.observations / 2 and not bounded:
        yield Finding(HIGH, text, "Check whether the outcome has leaked into an input.", terms)
    elif record.options.purpose == "prediction":
        action = f"Before predicting, merge the sparse values of {words.terms(terms)} or collect more rows."
        yield Finding(HIGH, text, action, terms)
    elif bounded and len(bounded) == len(claims):
        action = f"For {names}, quote the limit that this report gives, and not the model’s own coefficient."
        yield Finding(LOW, text, action, terms)
    else:
        action = (
            f"To measure {words.terms(terms)}, merge sparse levels or collect more rows of the rarer outcome."
        )
        yield Finding(MEDIUM, text, action, terms)


def unchallenged(words: Words) -> Iterator[Finding]:
    """Some stress tests could not be run."""
    if text := untested(words.record):
        yield Finding(MEDIUM, text, NEXT_STEP)


def remarks(words: Words) -> Iterator[Finding]:
    """What the kind of model found wrong with its own fit."""
    for remark in words.record.fit.remarks if words.record.fit else ():
        if remark.action:
            yield Finding(MEDIUM, remark.text, remark.action)


def reversals(words: Words) -> Iterator[Finding]:
    """An unused column turns a supported sign round."""
    by_column: dict[str, list[str]] = {}
    for each in words.record.data.reversals:
        by_column.setdefault(words.name(each.column), []).append(each.coefficient)
    for column, coefficients in by_column.items():
        names = listed(dict.fromkeys(map(words.coefficient, coefficients)))
        effects = agree(len(coefficients), "effect of {} has", "effects of {} have").format(names)
        text = f"The {effects} the opposite sign once {column}, which the model leaves out, is held fixed."
        action = f"Decide whether {column} belongs in the model, since it reverses the result for {names}."
        terms = (words.record.coefficients[name].term for name in coefficients)
        yield Finding(MEDIUM, text, action, tuple(dict.fromkeys(filter(None, terms))))


def leaked_outcome(words: Words) -> Iterator[Finding]:
    """An input holds the follow-up time, or a supported one's values are the outcome's own means."""
    structure = words.record.structure
    if leak := structure.holds_follow_up:
        action = (
            f"Replace {words.name(leak)} with what was known when follow-up began, and fit the model again."
        )
        yield Finding(HIGH, follow_up_leak(words, leak), action)
    standing = {term for claim in words.record.claims if claim.verdict.stands for term in claim.about}
    if coded := [words.name(name) for name in structure.coded_from_outcome if name in standing]:
        names, signs = named(coded), agree(len(coded), "its sign is", "their signs are")
        text = f"The values of {names} were coded from {words.outcome}, so {signs} no evidence."
        yield Finding(
            LOW, text, f"When quoting {names}, say that the coding from {words.outcome} sets the sign."
        )


def dropped_rows(words: Words) -> Iterator[Finding]:
    """Many rows were dropped."""
    if share := dropped_share(words.record.rows):
        action = f"Find out whether the {share} of rows that were left out differ from the rest."
        yield Finding(LOW, f"{share} of the rows were left out.", action)


def overdispersion(words: Words) -> Iterator[Finding]:
    """The outcome varies more than its distribution allows."""
    if words.record.fit and words.record.fit.overdispersion:
        text = "The outcome varies more than the model allows, so the model’s own intervals are too narrow."
        yield Finding(MEDIUM, text, "Quote the widened intervals in this report, not the model’s own.")


def dependent_columns(words: Words) -> Iterator[Finding]:
    """Columns that are empty, constant or determined by others, where no group accounts for them."""
    check, cells = words.record.check(ExactDependency), words.record.model.empty_cells
    if check is None:
        return
    if cells:
        text = f"There are no rows with {words.cells(cells)}, although the model has a coefficient for that."
        action = "Merge levels so that every combination occurs, or drop the product."
        yield Finding(MEDIUM, text, action)
        if len(check.constants) + len(check.relations) <= len(cells):  # They account for all of it.
            return
    if constants := [words.name(name) for name in check.constants]:
        text = f"In the audited rows, {listed(constants)} never {agree(len(constants), 'varies', 'vary')}."
        never = agree(len(constants), "it never varies", "they never vary")
        action = f"Remove {listed(constants, most=3)} from the model, or check the data: {never}."
        yield Finding(MEDIUM, text, action)
    if check.relations and not any(group.exact for group in words.record.groups):
        yield _repeated_columns(words, check)


def _repeated_columns(words: Words, check: ExactDependency) -> Finding:
    one_input = words.record.structure.one_input
    if all(relation.subject in one_input for relation in check.relations):
        inputs = named(words.name(name) for each in check.relations for name in one_input[each.subject])
        text = f"Every level of {inputs} has a column, so those columns have no separate coefficients."
        return Finding(LOW, text, "To get coefficients for a category’s columns, leave one of them out.")
    subjects = [words.name(relation.subject) for relation in check.relations]
    text = f"The other columns determine {listed(subjects, most=3)} exactly."
    action = "Remove the repeated columns, or merge levels so that every combination occurs."
    return Finding(MEDIUM, text, action)


def missing_terms(words: Words) -> Iterator[Finding]:
    """The model lacks a constant, or has a product without the inputs that it is made of."""
    model = words.record.model
    if words.record.fit is None:
        return
    if not model.centred:
        text = "The model has no constant, so a slope can merely reflect that the outcome is not near zero."
        yield Finding(MEDIUM, text, "Confirm that the fit must pass through zero, or add an intercept.")
    if model.without_margins:
        names = words.terms(model.without_margins)
        action = f"Add the inputs of {names} on their own before reading it as an interaction."
        yield Finding(
            MEDIUM, f"The model has {names} without each of its inputs alone.", action, model.without_margins
        )
