"""The coefficients that were handed over, beside the refit's."""

from reportgen.phrases import counted, listed
from reportgen.record.base import Status
from reportgen.record.reproduction import Reconciled, Reproduction
from reportgen.wording import figures
from reportgen.wording.checks.base import Found
from reportgen.wording.words import Table, Words, left_out

MOST_ROWS = 25
_RESULTS = {
    "differs": "Differs",
    "unknown": "Not in the audited model",
    "absent": "Not reported",
    "unidentified": "Not identifiable",
    "penalised": "Penalised",
    "agrees": "Agrees",
}


def mismatch(words: Words, check: Reproduction) -> str:
    parts = []
    if differing := [each for each in check.coefficients if each.result == "differs"]:
        first = next((each for each in differing if each.name != "Intercept"), differing[0])
        reported, refit = _pair(first)
        count = f"{len(differing):,} of {counted(len(check.coefficients), 'coefficient')}"
        parts.append(
            f"{count} {'differs' if len(differing) == 1 else 'differ'} from the refit"
            f" ({words.coefficient(first.name)}: {reported} as handed over, {refit} refitted)"
        )
    if unknown := [each.name for each in check.coefficients if each.result == "unknown"]:
        parts.append(f"the audited model has no coefficient for {listed(unknown, 3, 'or')}")
    return ", and ".join(parts)


def _pair(each: Reconciled) -> tuple[str, str]:
    if each.reported is None or each.refit is None:
        return figures.significant(each.reported, 4), figures.significant(each.refit, 4)
    places = figures.places_for(each.refit, 4)
    if each.result == "differs":
        places = max(places, figures.places_for(each.reported - each.refit, 2))
    return figures.plain(
        each.reported, max(places - figures.places_for(each.reported, 1) + 1, 1)
    ), figures.fixed(each.refit, places)


def describe(words: Words, check: Reproduction) -> Found:
    names = {
        result: [each.name for each in check.coefficients if each.result == result] for result in _RESULTS
    }
    agreeing = len(names["agrees"])
    if check.status is Status.FAIL:
        glance = "the refit differs"
        sentences = [
            f"It is not: {mismatch(words, check)}.",
            "Either the data or the formula differ, or the original fit stopped short of its optimum.",
            "Every verdict here is about the refit.",
        ]
    elif names["penalised"]:
        glance = "penalised fit"
        sentences = [
            f"It was fitted with {words.record.model.penalty or 'a penalty'}, so it need not match.",
            "Claims are judged on the refit without it: a penalty steadies coefficients by assumption.",
        ]
    else:
        glance = counted(agreeing, "estimate agrees", "estimates agree")
        every = "all " * (agreeing == len(check.coefficients) > 1)
        sentences = [f"The refit reproduces {every}{counted(agreeing, 'estimate')} as handed over."]
    if names["absent"]:
        sentences.append(f"Nothing was handed over for {listed(map(words.coefficient, names['absent']))}.")
    if undetermined := len(names["unidentified"]):
        sentences.append(
            f"For {counted(undetermined, 'coefficient')} the data determine no value to compare with."
        )
    ordered = sorted(check.coefficients, key=lambda each: list(_RESULTS).index(each.result))
    rows = [
        [words.coefficient(each.name), *_pair(each), _RESULTS[each.result]] for each in ordered[:MOST_ROWS]
    ]
    notes = left_out(len(ordered) - MOST_ROWS, "coefficient")
    table = Table("tnnt", ["Coefficient", "Handed over", "Refit", "Result"], rows, notes=notes)
    return Found(glance, sentences, [] if check.status is Status.PASS else [table])
