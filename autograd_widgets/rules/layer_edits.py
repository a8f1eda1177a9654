"""Edits that take a layer, or the user's own start for one, out of a model."""

from __future__ import annotations

import ast

from autograd_widgets.model import syntax
from autograd_widgets.model.ops import Op
from autograd_widgets.model.source import Site
from autograd_widgets.model.trace import Trace
from autograd_widgets.source import edits, naming, origins, scope
from autograd_widgets.source.edits import Edit


def dropped(trace: Trace, activation: Op) -> Edit | None:
    site, made = activation.site, origins.deciding_site(trace, activation)
    given = naming.operand_node(activation, activation.inputs[0])
    layer, container = origins.stock_module(trace, activation), syntax.parent(made.node)
    if layer is not None and syntax.called_name(container) == "Sequential":
        before = container.args[: container.args.index(made.node)][-1:]
        ends = [edits.replace(made, " ", node) for node in (*before, made.node)]
        if before and container.args[-1] is made.node and ends[0] and ends[1]:
            return Edit(made.source, ends[0].end, ends[1].end, "")
        return None
    if layer is not None and syntax.called_name(site.node) == trace.modules[layer].attribute:
        given = scope.operand_at(activation, activation.inputs[0])
    if given is None:
        return None
    is_whole = syntax.parent(site.node) is site.statement
    text = site.source.text(given)
    if is_whole and site.targets == (text,):
        return edits.delete(site)
    return edits.replace(site, text if is_whole else syntax.bracketed(text))


def without_start(trace: Trace, start: Site | None, tensors: frozenset[int]) -> Edit | None:
    """A layer of torch's own starts well by itself; a bare tensor of zeros gets small numbers."""
    if start is None:
        return None
    owners = [trace.modules.get(trace.owners.get(tensor, -1)) for tensor in tensors]
    is_statement = isinstance(start.statement, ast.Expr) and start.statement.value is start.node
    if is_statement and all(owner and owner.is_stock for owner in owners):
        return edits.delete(start)
    calls = (node for node in ast.walk(start.node or ast.Pass()) if isinstance(node, ast.Call))
    zeros = [node for node in calls if syntax.called_name(node) == "zeros"]
    if len(zeros) != 1:
        return None
    call = start.source.site(zeros[0])
    function = call.source.text(zeros[0].func)
    arguments = edits.with_argument(call, "requires_grad", None).removeprefix(function)
    code = f"{function.removesuffix('zeros')}randn{arguments}"
    is_leaf = any(keyword.arg == "requires_grad" for keyword in zeros[0].keywords)
    return edits.replace(call, f"(0.1 * {code})" + ".requires_grad_()" * is_leaf)
