"""The levels of the columns that were read as categories, and what a report may call them."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from msgspec import structs

from reportgen.engine.design.atoms import level_test
from reportgen.engine.design.design import Category
from reportgen.engine.rows.census import Census
from reportgen.inputs.formula.expressions import Expression, quoted
from reportgen.inputs.formula.terms import Factor, Formula, FormulaTerm, plain_factor
from reportgen.inputs.job import Job
from reportgen.inputs.tables.people import may_be_names


def categories_of(
    census: Census, show_levels: Collection[str], chosen: Collection[str]
) -> dict[str, Category]:
    """The levels of a column that identifies people are numbered, unless `show_levels` names it.

    Nobody has looked at an input that the audit has `chosen`, so it is enough that it could hold names.
    """
    rows, categories = census.rows, {}
    for key, codes in rows.layout.levels.items():
        name, column, levels = rows.request.name(key), rows.columns[key], tuple(codes)
        are_people = column.identifies_people and name not in show_levels
        shown = levels
        if are_people or (name in chosen and name not in show_levels and may_be_names(levels)):
            shown = tuple(f"no. {number}" for number in range(1, len(levels) + 1))
        sizes = tuple(census.level_sizes[key][level] for level in levels)
        categories[name] = Category(levels, shown, sizes, column.level_codes or {}, are_people)
    return categories


# Takes people's names out of a formula that quotes them, as in C(employee, Treatment('Cy Marsh')).
#
# Each is replaced by the number that the report gives that level. The engine accepts those numbers too, so
# the stored formula still runs.

Categories = Mapping[str, Category]


def without_private_levels(job: Job, categories: Categories) -> Job:
    """The same job, in which neither the formula nor a baseline names a level that is to be numbered."""
    options, formula = job.options, _formula(job.formula, categories)
    if formula != job.formula and options.formula:
        text = str(replace(formula, offset=None) if options.offset else formula)
        options = structs.replace(options, formula=None if job.handover.source else text)
    baselines = []
    for text, baseline in zip(options.baselines, job.baselines(), strict=True):
        numbered = _formula(baseline, categories)
        baselines.append(text if numbered == baseline else str(numbered))
    return replace(job, formula=formula, options=structs.replace(options, baselines=tuple(baselines)))


def _formula(formula: Formula, categories: Categories) -> Formula:
    terms = (FormulaTerm(tuple(_factor(each, categories) for each in term.factors)) for term in formula.terms)
    outcome, offset = (each and _expression(each, categories) for each in (formula.outcome, formula.offset))
    return replace(formula, outcome=outcome, terms=tuple(terms), offset=offset)


def _factor(factor: Factor, categories: Categories) -> Factor:
    numbered = factor
    if factor.kind == "category":
        numbered = _category(factor, categories[str(factor.bare_column)].shown_as)
    elif factor.kind == "plain":
        source = _expression(factor.expressions[0], categories)
        if source not in factor.expressions:
            numbered = plain_factor(source)
    return factor if numbered == factor else replace(numbered, true_name=factor.name)


def _category(factor: Factor, shown_as: Mapping[str, str]) -> Factor:
    levels = tuple(shown_as.get(level, level) for level in factor.levels)
    reference = factor.reference
    if isinstance(reference, str):
        reference = shown_as.get(reference, reference)
    if (levels, reference) == (factor.levels, factor.reference):
        return factor
    # A listed level that no row has would still name someone.
    levels = tuple(level for level in levels if level in shown_as.values())
    name = quoted(str(factor.bare_column))
    if factor.name.startswith("C("):
        name = f"C({name}, Treatment('{reference}'))"
    else:
        if levels:
            listed = ", ".join(f'"{level}"' for level in levels)
            name = f"factor({name}, levels = c({listed}))"
        if reference is not None:
            spelt = f'"{reference}"' if isinstance(reference, str) else reference
            name = f"relevel({name}, ref = {spelt})"
    return replace(factor, name=name, levels=levels, reference=reference)


def _expression(node: Expression, categories: Categories) -> Expression:
    if test := level_test(node):
        name, level = test
        text = Expression("text", text=categories[name].shown_as.get(level, level))
        return replace(
            node, operands=tuple(text if each.operation == "text" else each for each in node.operands)
        )
    return replace(node, operands=tuple(_expression(each, categories) for each in node.operands))
