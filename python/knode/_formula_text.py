"""Writes an expression of an observable as the formula that the PDF 'formula' takes."""

import math
import re

from ._errors import InputError
from ._nodes import Function, ObservableNode, Value, ancestors

LONGEST = 8192
ATOM = 9
#: The symbol of each operator, and how tightly it binds.
OPERATORS = {
    "logical_or": ("or", 1),
    "logical_and": ("and", 2),
    **{"less": ("<", 4), "less_equal": ("<=", 4), "equal": ("==", 4)},
    **{"greater": (">", 4), "greater_equal": (">=", 4), "not_equal": ("!=", 4)},
    **{"add": ("+", 5), "subtract": ("-", 5), "multiply": ("*", 6), "divide": ("/", 6)},
}
RENAMED = {"absolute": "abs", "minimum": "min", "maximum": "max", "power": "pow"}
Written = tuple[str, int]


def _write(function: str, operands: list[Written]) -> Written:
    def within(operand: Written, level: int) -> str:
        return operand[0] if operand[1] >= level else f"({operand[0]})"

    if function in OPERATORS:
        symbol, level = OPERATORS[function]
        left = within(operands[0], level + (level == 4))  # Comparisons do not chain.
        return f"{left} {symbol} {within(operands[1], level + 1)}", level
    if function in ("negative", "logical_not"):
        return ("-" if function == "negative" else "not ") + within(operands[0], ATOM), 0
    name = RENAMED.get(function, function.replace("arc", "a"))
    return f"{name}({', '.join(text for text, _ in operands)})", ATOM


def _name_of(value: Value, names: dict[str, Value]) -> str:
    """All formulas of a model share one set of names, so each value gets a name of its own."""
    if math.prod(value._shape) != 1:
        raise InputError(f"a formula takes single numbers, not an array of shape {value._shape}")
    same = (n for n, v in names.items() if v._node is value._node and v._port == value._port)
    names[name := next(same, f"_{len(names)}")] = value
    return name


def formula_text(
    expression: Value | tuple[str, dict[str, Value]], observable: Value, names: dict[str, Value]
) -> str:
    """Of an expression, or of a text with its own names.

    The parts that do not depend on the observable are added to `names`.
    """
    if isinstance(expression, tuple):
        text, own = expression
        return re.sub(
            r"[\w.]+(?![\w.]|\s*\()",
            lambda word: _name_of(own[word[0]], names) if word[0] in own else word[0],
            text,
        )
    written: dict[int, Written] = {}

    def operand(each: Value | float) -> Written:
        if not isinstance(each, Value) and math.isfinite(each):
            return repr(each), ATOM if math.copysign(1, each) > 0 else 0
        if not isinstance(each, Value):
            raise InputError(f"a formula cannot have the number {each}")
        if each._node.has_observables:
            return written[each._node.serial]
        return _name_of(each, names), ATOM

    for node in ancestors([expression._node], lambda node: node.has_observables):
        if isinstance(node, Function):
            written[node.serial] = _write(node.function, [operand(each) for each in node.operands])
            if len(written[node.serial][0]) > LONGEST:
                raise InputError(f"written out, the formula has more than {LONGEST} characters")
        elif isinstance(node, ObservableNode) and node.name == observable._node.name:
            written[node.serial] = node.name, ATOM
        else:
            raise InputError(
                f"a formula of '{observable._node.name}' cannot use the observable '{node.name}'"
            )
    return operand(expression)[0]
