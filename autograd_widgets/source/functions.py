"""The source of a custom autograd Function."""

from __future__ import annotations

import ast

from autograd_widgets.model import syntax
from autograd_widgets.model.measures import FunctionCall
from autograd_widgets.model.source import Site


def returned(call: FunctionCall, slot: int) -> tuple[Site, Site | None]:
    """Where backward computes the gradient of an argument, and where it returns it."""
    definition = call.backward
    assert definition
    statements = syntax.statements_in(definition.node) if definition.node else []
    results = [s.value for s in statements if isinstance(s, ast.Return) and s.value]
    if not results:
        return definition, None
    parts = results[-1].elts if isinstance(results[-1], ast.Tuple) else [results[-1]]
    part = parts[slot] if slot < len(parts) else results[-1]
    given = definition.source.site(part)
    for statement in reversed(statements) if isinstance(part, ast.Name) else ():
        value = getattr(statement, "value", None)
        written = (ast.unparse(t).partition("[")[0] for t in syntax.targets(statement))
        if value and given.text in written and not isinstance(value, ast.Constant):
            return definition.source.site(value), given
    return given, given


def argument_name(call: FunctionCall, slot: int) -> str:
    return syntax.forward_argument(call.backward.node if call.backward else None, slot)
