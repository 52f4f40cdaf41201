"""The levels of the columns that were read as categories, and what a report may call them."""

from collections.abc import Collection

from reportgen.engine.design.design import Category
from reportgen.engine.rows.census import Census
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
