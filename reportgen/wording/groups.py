"""Each group: how its members are tied, and what can still be said of it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reportgen.phrases import listed
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.record.groups import CrossTable, Group, Relation
from reportgen.record.model import FEWEST_QUOTED_ROWS
from reportgen.wording import figures
from reportgen.wording.claims import ClaimText, describe
from reportgen.wording.words import Table, Words, capital, left_out

MOST_TERMS = 10
MOST_RELATIONS = 8
MOST_TABLES, MOST_ROWS, MOST_COLUMNS = 3, 25, 6
_LEVEL = re.compile(r"\[(.+?): .*\]")
NEAR_COPY = 0.98  # An R² from which two inputs are near copies.


@dataclass(frozen=True)
class EquationText:
    equation: str
    closeness: str


@dataclass(frozen=True)
class GroupText:
    title: str
    lead: str
    equations: Sequence[EquationText]
    more: Sequence[str]
    tables: Sequence[Table]
    claims: Sequence[ClaimText]
    sums: Sequence[str]
    alternatives: Table | None
    parting: str
    question: str


def describe_group(words: Words, index: int) -> GroupText:
    group, combined = words.record.groups[index], words.combined(index)
    # For two categories the cross-table says all that an equation would.
    tabled = len(group.members) == 2 and group.tables and not group.tables[0].means
    relations = () if tabled else group.relations
    members = words.terms(group.members)
    everyone = words.terms(group.members, 60)
    roll = "" if everyone == members else f"Its members are {everyone}."
    return GroupText(
        title=f"Group {index + 1}: {members}",
        lead=" ".join(filter(None, [roll, tie(words, group), _separately(words, index)])),
        equations=[
            describe_relation(words, relation, group.exact) for relation in relations[:MOST_RELATIONS]
        ],
        more=left_out(len(relations) - MOST_RELATIONS, "equation"),
        tables=list(filter(None, (_cross_table(words, table) for table in group.tables[:MOST_TABLES]))),
        claims=[describe(words, claim) for claim in combined[:MOST_RELATIONS]],
        sums=[text for claim in combined[:3] if (text := _as_sum(words, claim))],
        alternatives=_alternatives(words, group),
        parting=parting(words, group),
        question=(
            f"Does a rule or a definition tie {members} together, or only this sample? "
            "More rows can help only in the second case."
        ),
    )


def is_wholly_exact(group: Group) -> bool:
    """Whether every member is in an exact relation. Others can join a group by merely overlapping."""
    return {name for members in group.exact_relations for name in members} == set(group.members)


def how_tied(words: Words, group: Group) -> str:
    """The start of a sentence about the whole group."""
    if is_wholly_exact(group):
        return words.exact_ties(group.exact_relations)
    overlap = f"The inputs {words.terms(group.members)} overlap"
    return f"{words.exact_ties(group.exact_relations)}. {overlap}" if group.exact else overlap


def near_copies(group: Group) -> bool:
    return len(group.members) == 2 and any(
        len(r.weights) == 1 and r.r_squared >= NEAR_COPY for r in group.relations
    )


def tie(words: Words, group: Group) -> str:
    aside = words.terms(group.set_aside)
    kept = words.terms(member for member in group.members if member not in group.set_aside)
    if len(group.members) == 2 and group.tables and not group.tables[0].means:
        how = "fixes" if group.exact else "almost fixes"
        part = "" if _nested(group.tables[0]) or not group.exact else "some levels of "
        return f"Knowing {kept} {how} {part}{aside}."
    if is_wholly_exact(group) and len(group.set_aside) == 1:
        return f"In every row, {aside} follows exactly from {kept}."
    if group.exact:
        rest = "" if is_wholly_exact(group) else " The other members overlap with them."
        return f"{words.exact_ties(group.exact_relations)}.{rest}"
    if near_copies(group):
        return "The two are near copies."
    if len(group.members) == 2:
        return "The two move together closely."
    return f"Much of the variation in {aside} follows from the other members."


def _nested(table: CrossTable) -> bool:
    return all(sum(bool(cell) for cell in row) <= 1 for row in table.cells)


def member_claims(words: Words, index: int) -> tuple[list[str], list[str]]:
    """The group's inputs whose own claim is supported, and those whose own claim is not."""
    members = set(words.record.groups[index].members)
    claims = [claim for claim in words.separate if members.intersection(claim.about)]
    held = [words.input_of(claim) for claim in claims if claim.verdict is Verdict.SUPPORTED]
    return held, [words.input_of(claim) for claim in claims if claim.verdict is not Verdict.SUPPORTED]


def _separately(words: Words, index: int) -> str:
    held, open_ = member_claims(words, index)
    if not open_:
        return "Even so, the data support a statement about each." if held else ""
    if not held:
        return f"The fit supports no statement about {'either' if len(open_) == 2 else 'any of them'} alone."
    return (
        f"The fit supports a statement about {listed(held)} alone, but not about {listed(open_, word='or')}."
    )


def describe_relation(words: Words, relation: Relation, maybe_exact: bool = True) -> EquationText:
    exact = maybe_exact and relation.r_squared > 1 - 1e-13
    digits = 7 if exact else 3 + (relation.r_squared > 0.999)
    pieces = (
        [figures.plain(relation.constant, digits + 1)]
        if abs(relation.constant) > relation.residual_sd / 10
        else []
    )
    weights, amounts = relation.weights, []
    levels = Counter(found[1] for label in weights if (found := _LEVEL.fullmatch(label)))
    if many := [name for name, count in levels.items() if count > (MOST_TERMS if exact else 2)]:
        weights = {
            label: w
            for label, w in weights.items()
            if not ((found := _LEVEL.fullmatch(label)) and found[1] in many)
        }
        amounts = [f"+ an amount for each {name}" for name in many]
    for label, weight in list(weights.items())[:MOST_TERMS]:
        size = figures.plain(abs(weight), digits)
        sign = "− " if weight < 0 else "+ " if pieces else ""
        pieces.append(sign + (label if size == "1" else f"{size} × {label}"))
    if len(weights) > MOST_TERMS:
        pieces.append(f"+ {len(weights) - MOST_TERMS:,} more")
    right = " ".join(pieces + amounts).removeprefix("+ ") or "0"
    closeness = (
        f"R² {figures.near_one(relation.r_squared, 3)}, typically off by"
        f" {figures.significant(relation.residual_sd, 2)}"
    )
    equation = words.without_rare_levels(f"{relation.subject} {'=' if exact else '≈'} {right}")
    return EquationText(equation, "exact" if exact else closeness)


def _without_rare_levels(words: Words, table: CrossTable) -> CrossTable:
    def kept(term: str, levels: Sequence[str]) -> list[int]:
        column = words.record.terms[term].inputs[0]
        return [k for k, level in enumerate(levels) if not words.is_rare(column, level)]

    rows, columns = kept(table.row_term, table.row_levels), kept(table.column_term, table.column_levels)
    cells = (table.cells[i] if table.means else tuple(table.cells[i][j] for j in columns) for i in rows)
    return replace(
        table,
        row_levels=tuple(table.row_levels[i] for i in rows),
        column_levels=tuple(table.column_levels[j] for j in columns),
        cells=tuple(cells),
    )


def _cross_table(words: Words, whole: CrossTable) -> Table | None:
    table = _without_rare_levels(words, whole)
    if not table.cells or not table.cells[0]:
        return None
    first, second = words.term(table.row_term), words.term(table.column_term)
    levels, cells = table.row_levels[:MOST_ROWS], table.cells[:MOST_ROWS]
    notes = left_out(len(table.row_levels) - MOST_ROWS, "level")
    if table != whole:
        notes.append(f"Levels of fewer than {FEWEST_QUOTED_ROWS} rows are left out.")
    if table.means:
        places = figures.places_for(max(abs(row[0] or 0.0) for row in table.cells), 3)
        rows = [
            [level, figures.fixed(row[0] or 0.0, places)] for level, row in zip(levels, cells, strict=True)
        ]
        return Table(
            "tn", [first, f"Mean {second}"], rows, f"The mean of {second} at each level of {first}", notes
        )
    if len(table.column_levels) > MOST_COLUMNS:
        rows = [[level, *_commonest(table, row)] for level, row in zip(levels, cells, strict=True)]
        headings = [first, f"Commonest {second}", "Rows", "Share"]
        return Table("ttnn", headings, rows, f"How the levels of {first} fall among those of {second}", notes)
    rows = [
        [level, *(f"{cell:,.0f}" if cell else "·" for cell in row)]
        for level, row in zip(levels, cells, strict=True)
    ]
    layout = "t" + "n" * len(table.column_levels)
    return Table(
        layout, [first, *table.column_levels], rows, f"Rows at each level of {first} and of {second}", notes
    )


def _commonest(table: CrossTable, row: Sequence[float | None]) -> list[str]:
    counts = [cell or 0.0 for cell in row]
    most = max(counts)
    return [
        table.column_levels[counts.index(most)],
        f"{most:,.0f}",
        figures.percent(most / (sum(counts) or 1)),
    ]


def _as_sum(words: Words, claim: Claim) -> str:
    if not words.linear or not 1 < len(claim.weights) <= MOST_TERMS // 2:
        return ""
    pieces = []
    for name, weight in claim.weights.items():
        size = figures.plain(abs(weight), 4)
        label = f"β({words.coefficient(name)})"
        pieces.append(f"{'−' if weight < 0 else '+'} {label if size == '1' else f'{size} × {label}'}")
    return (
        f"In the audited coefficients β, the estimate in {words.number(claim)} is"
        f" {' '.join(pieces).removeprefix('+ ')}."
    )


def _alternatives(words: Words, group: Group) -> Table | None:
    equations = group.equations
    if not equations:
        return None
    headings = [
        "As fitted" if each.fitted else f"Alternative {k + group.exact}" for k, each in enumerate(equations)
    ]
    rows = []
    for name in equations[0].coefficients:
        values = [each.coefficients[name] for each in equations]
        places = figures.places_for(max(map(abs, values)), 3)
        rows.append([words.coefficient(name), *(figures.fixed(value, places) for value in values)])
    rows.append([capital(words.r_squared), *(figures.near_one(each.r_squared, 4) for each in equations)])
    if group.exact:
        caption = "Three equations that predict exactly the same values"
        note = "These are examples, not estimates: the data prefer none of them."
    else:
        moves = [
            figures.NONE if each.fitted else figures.significant(each.typical_move, 2) for each in equations
        ]
        rows.append([f"Typical move in the {words.predictions}", *moves])
        caption = "Three equations that predict almost the same values"
        spread = words.record.fit.residual_sd if words.record.fit else None
        note = (
            f"Each alternative moves the loosest coefficient within its {words.level} interval, and refits"
            " the rest."
        )
        note += f" The fit’s typical error is {figures.significant(spread, 2)}." if spread else ""
    return Table("tnnn", ["Coefficient", *headings], rows, caption, [note])


def parting(words: Words, group: Group) -> str:
    if group.parting is None or words.record.fit is None:
        return ""
    member, found = words.term(group.parting.term), group.parting
    if found.mean_error_growth is None:
        return f"For a row in which {member} breaks the relation, the fit gives no prediction at all."
    if words.record.terms[found.term].kind != "number":
        return (
            f"A prediction for an unusual value of {member} rests on the few rows that have such a"
            " combination."
        )
    growth = (
        "the standard error of the predicted mean grows"
        f" {figures.significant(found.mean_error_growth, 2)}-fold"
    )
    if found.new_row_error_growth and found.new_row_error_growth >= 1.05:
        growth += (
            f", and that of a single new outcome {figures.significant(found.new_row_error_growth, 2)}-fold"
        )
    return f"If {member} moved by one standard deviation without the rest of its group, {growth}."
