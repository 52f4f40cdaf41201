"""The levels of the columns that were read as categories, and what a report may call them."""

from collections.abc import Collection

from reportgen.engine.design.design import Category
from reportgen.engine.rows.census import Census


def categories_of(census: Census, show_levels: Collection[str]) -> dict[str, Category]:
    """The levels of a column that identifies people are numbered, unless `show_levels` names it."""
    rows, categories = census.rows, {}
    for key, codes in rows.layout.levels.items():
        name, column, levels = rows.request.name(key), rows.columns[key], tuple(codes)
        shown = levels
        if column.identifies_people and name not in show_levels:
            shown = tuple(f"no. {number}" for number in range(1, len(levels) + 1))
        sizes = tuple(census.level_sizes[key][level] for level in levels)
        categories[name] = Category(levels, shown, sizes, column.level_codes or {})
    return categories
