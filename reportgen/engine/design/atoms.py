"""Atoms: expressions that are not themselves products, such as a column, log(x) or a level's indicator."""

from reportgen.inputs.formula.expressions import Expression, column


def number(value: float) -> Expression:
    return Expression("number", text=repr(float(value)))


def indicator(name: str, level: str) -> Expression:
    """1 in the rows where the category has this level, and 0 elsewhere."""
    return Expression("==", (column(name), Expression("text", text=level)))


def is_false(flag: Expression) -> Expression:
    """1 where a flag is 0. Its text sets it apart from any comparison that a formula makes."""
    return Expression("==", (flag, number(0)), text="false")


def level_test(node: Expression) -> tuple[str, str] | None:
    """The column and the level, if the node compares one with the other."""
    if node.operation not in ("==", "!="):
        return None
    texts = {operand.operation: operand.text for operand in node.operands}
    return (texts["column"], texts["text"]) if texts.keys() == {"column", "text"} else None


POSITION = Expression("position")  # Each row's place among the audited rows, from 0.
CONTENT = Expression("content")  # A number that depends only on the row's values, to break ties by.


def call(operation: str, *operands: Expression | float) -> Expression:
    """An operation on expressions and plain numbers, as in call("-", x, 1)."""
    return Expression(
        operation, tuple(each if isinstance(each, Expression) else number(each) for each in operands)
    )
