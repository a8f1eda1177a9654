"""The parts of an einsum's equation."""

from __future__ import annotations


def parts(equation: str) -> tuple[list[str], str]:
    """The operands' terms, and the result's, which is implied if there is no arrow."""
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    if not arrow:
        output = "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    return inputs.split(","), output
