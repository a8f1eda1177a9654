"""What the user calls a tensor."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from autograd_widgets.model import families, syntax
from autograd_widgets.model.memo import once_per_trace
from autograd_widgets.model.ops import ALIAS, OVERWRITTEN, Op, Ref
from autograd_widgets.model.passes import Pass
from autograd_widgets.model.source import Site
from autograd_widgets.model.trace import Trace

LONGEST_QUOTE = 48
_CONVERSIONS = families.names("as_float as_int as_bool array")
_TRIMS = families.REARRANGING | families.names("getitem pad")


def returned_through(op: Op) -> Iterator[Site]:
    """An op's site, and the callers that get its result by `return`."""
    for site in op.stack:
        yield site
        if not site.is_returned:
            return


def is_result_of_site(trace: Trace, op: Op) -> bool:
    """False for an op that a library call ran on the way to its result."""
    if op.is_direct:
        return True
    for later in trace.ops[op.id + 1 : op.id + 8]:
        if later.stack != op.stack:
            continue
        if any(trace.values[value].op == op.id for value in later.inputs):
            return False
    return True


def variable(trace: Trace, value: int) -> str:
    """The variable that held a value, or nothing."""
    known = _variables(trace)
    if value not in known:
        known[value] = _variable(trace, value)
    return known[value]


@once_per_trace
def _variables(_: Trace) -> dict[int, str]:
    return {}


def _variable(trace: Trace, value: int) -> str:
    op, tensor = trace.maker(value), trace.tensor(value)
    if op and op.name not in (ALIAS, OVERWRITTEN) and not trace.values[value].is_parameter:
        if op.written:
            return variable(trace, op.written[0]) if len(trace.on_storage(value)) < 50 else ""
        if is_result_of_site(trace, op):
            for site in returned_through(op):
                if len(site.bound_names) == len(op.outputs):
                    return site.bound_names[op.outputs.index(value)]
                if site.bound_names and value == op.outputs[0]:
                    return site.bound_names[0]
    if tensor in trace.names:
        return trace.names[tensor]
    return op.site.bound_names[0] if op and op.is_direct and op.site.bound_names else ""


def name(trace: Trace, value: int) -> str:
    """A variable, or else short code that stands for a value; empty if there is neither."""
    if found := variable(trace, value):
        return found
    if value in trace.gradients and (owner := variable(trace, trace.gradients[value].of)):
        return f"{owner}.grad"
    op = trace.maker(value)
    if op and op.name in (ALIAS, OVERWRITTEN):
        return variable(trace, op.inputs[0])
    if op and op.site.node and is_result_of_site(trace, op):
        return op.site.text if len(op.site.text) <= LONGEST_QUOTE else ""
    nodes = [(user, operand_node(user, value)) for user in trace.users(value)[:3]]
    return next((user.site.source.text(node) for user, node in nodes if node), "")


def quoted(trace: Trace, value: int, at: Op | None = None) -> str:
    """A value for use in a sentence: as the op `at` spells it, if its line does."""
    if code := operand(trace, at, value) if at else name(trace, value):
        return f"`{code}`"
    op = trace.maker(value)
    # A library trims and reshapes what it is given; the user knows it as it went in.
    trimmed = trace.ancestors(value, through=lambda op: op.name in _TRIMS and not op.is_direct)
    for earlier in sorted(trimmed):
        if known := trace.keywords.get(trace.tensor(earlier)) or variable(trace, earlier):
            return f"`{known}`" if earlier == value else f"`{known}`, as the model reshapes it,"
    return f"the result of `{op.name}`" if op else "a tensor"


def operand(trace: Trace, op: Op, value: int) -> str:
    node = operand_node(op, value)
    text = op.site.source.text(node) if node else ""
    return text if 0 < len(text) <= LONGEST_QUOTE else name(trace, value)


def operand_node(op: Op, value: int) -> ast.expr | None:
    """The expression on an op's line that gave one of its inputs."""
    for argument, node in argument_nodes(op):
        if argument == Ref(value):
            return node
    return None


def argument_nodes(op: Op) -> Iterator[tuple[object, ast.expr]]:
    """An op's arguments beside the expressions that gave them, where that is certain."""
    node = op.site.node
    if not op.is_direct:
        return
    if isinstance(node, ast.Call):
        written = list(node.args)
        if op.name in _CONVERSIONS:  # `math.exp(t)` and `np.exp(t)` call a method of `t`
            written = written if len(written) == 1 else []
        elif op.is_method and isinstance(node.func, ast.Attribute):
            written.insert(0, node.func.value)
        if not any(isinstance(argument, ast.Starred) for argument in written):
            yield from _paired(list(op.args), written)
        yield from ((op.kwargs[k.arg], k.value) for k in node.keywords if k.arg in op.kwargs)
    elif isinstance(node, (ast.Attribute, ast.Subscript)):
        yield op.args[0], node.value
    elif isinstance(node, ast.UnaryOp):
        yield op.args[0], node.operand
    elif isinstance(node, ast.AugAssign) and op.written:
        yield from zip(op.args, (node.target, node.value))
    elif isinstance(node, ast.BinOp) and len(op.inputs) == 2:  # `2 * x` arrives as mul(x, 2)
        yield from zip(op.args, (node.left, node.right))
    elif isinstance(node, ast.Compare) and len(op.inputs) == 2:
        yield from zip(op.args, (node.left, node.comparators[0]))


def _paired(arguments: list[object], nodes: list[ast.expr]) -> Iterator[tuple[object, ast.expr]]:
    for argument, node in zip(arguments, nodes):
        yield argument, node
        if isinstance(argument, (list, tuple)) and isinstance(node, (ast.List, ast.Tuple)):
            yield from _paired(list(argument), node.elts)


def atom(trace: Trace, value: int, fallback: str = "x") -> str:
    """Code for a value that a method call can follow."""
    return syntax.bracketed(name(trace, value) or fallback)


def names_gradient_of(text: str, owner: str) -> bool:
    """`dh`, `d_h`, `dL_dh`, `grad_h` or `h_grad`, for `h`."""
    stem = re.escape(owner)
    return bool(re.fullmatch(rf"(d|d_|d\w+_d|grad_|g_){stem}|{stem}_grad", text, re.IGNORECASE))


def loss(trace: Trace, call: Pass) -> str:
    return variable(trace, call.roots[0]) or f"loss at {trace.caller(call).site.place}"
