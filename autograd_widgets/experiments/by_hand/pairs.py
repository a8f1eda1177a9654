"""Find, in the record, the tensors that the user holds against a gradient."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from autograd_widgets.experiments.by_hand.comparison import Comparison
from autograd_widgets.model import families, syntax
from autograd_widgets.model.ops import Op
from autograd_widgets.model.source import Site
from autograd_widgets.model.trace import Trace
from autograd_widgets.source import naming

COMPARING = families.names("allclose isclose equal eq ne")
_MEASURING = families.names("sub dist mse_loss l1_loss")
SHOWING = families.DISPLAYS | families.names("item tolist numpy")
_TRIMMING = families.REARRANGING | {"getitem"}
_MULTIPLYING = families.PRODUCTS | families.MATMULS | families.names("einsum outer")
_DRAWS = families.RANDOM | {"randn", "rand"}
NEIGHBOURS = 4  # things printed, and statements, between a gradient and what stands beside it


class Pair(NamedTuple):
    gradient: int  # the value that autograd made
    truth: int  # that, or the part of it that was compared
    by_hand: int
    evidence: Literal["compared", "printed"]
    site: Site


def stripped(trace: Trace, value: int, of: frozenset[str]) -> int:
    """A value before the ops that only copy or trim it."""
    while value not in trace.gradients and (op := trace.maker(value)) and op.name in of:
        if not op.inputs or trace.values[value].is_parameter:
            break
        value = op.inputs[0]
    return value


def unnamed_stripped(trace: Trace, value: int, of: frozenset[str]) -> int:
    """As `stripped`, but stopping at the first variable."""
    while (op := trace.maker(value)) and op.name in of and op.inputs:
        if naming.variable(trace, value):
            break
        value = op.inputs[0]
    return value


def could_be_by_hand(trace: Trace, value: int) -> bool:
    """Not a part of the forward pass, a parameter, or something made from autograd's answer."""
    origin = stripped(trace, value, _TRIMMING)
    if origin in trace.gradients or any(v.is_parameter for v in trace.on_storage(origin)):
        return False
    if origin in trace.behind_losses and trace.values[origin].requires_grad:
        return False
    used = (trace.gradients.get(ancestor) for ancestor in trace.ancestors(value))
    return not any(gradient and trace.values[gradient.of].is_leaf for gradient in used)


def compared(trace: Trace) -> Iterator[Pair]:
    moves = {move.op for move in trace.moves}
    for op in trace.ops:
        if op.name not in COMPARING and op.name not in _MEASURING:
            continue
        if len(op.inputs) != 2 or op.written or op.id in moves:
            continue
        for truth, other in (op.inputs, op.inputs[::-1]):
            gradient = stripped(trace, truth, _TRIMMING)
            if gradient not in trace.gradients or not could_be_by_hand(trace, other):
                continue
            if op.name in COMPARING or _is_only_looked_at(trace, op):
                by_hand = unnamed_stripped(trace, other, families.COPIES)
                yield Pair(gradient, truth, by_hand, "compared", op.site)


def _is_only_looked_at(trace: Trace, op: Op) -> bool:
    """A difference that is trained on, or stepped with, is no check."""
    later = trace.descendants(*op.outputs)
    users = {user.id for value in later for user in trace.users(value)}
    return later.isdisjoint(trace.behind_losses) and users.isdisjoint(m.op for m in trace.moves)


def printed(trace: Trace) -> Iterator[Pair]:
    shown = [
        (op, op.inputs[0])
        for op in trace.ops
        if op.name in SHOWING and op.inputs and (op.name in families.DISPLAYS or _prints(op.site))
    ]
    for position, (op, value) in enumerate(shown):
        gradient = stripped(trace, value, _TRIMMING)
        if gradient not in trace.gradients:
            continue
        around = range(max(position - NEIGHBOURS, 0), min(position + NEIGHBOURS + 1, len(shown)))
        for index in sorted(around, key=lambda index: abs(index - position)):
            neighbour, other = shown[index]
            if neighbour.site.source is not op.site.source:
                continue
            by_hand = unnamed_stripped(trace, other, _TRIMMING)
            is_near = neighbour.site.statements_from(op.site) <= NEIGHBOURS
            if is_near and could_be_by_hand(trace, by_hand):
                yield Pair(gradient, gradient, by_hand, "printed", neighbour.site)


def _prints(site: Site) -> bool:
    if site.compiled:
        return "print" in site.compiled.names and not site.bound_names
    return any(syntax.called_name(n) in ("print", "display") for n in syntax.enclosing(site.node))


def loose_formulas(trace: Trace) -> Iterator[int]:
    """Named results beside the forward pass that nothing marks as gradients: first of each line."""
    seen: set[object] = set()
    for op in trace.ops:
        if op.stack in seen or op.in_function or op.name in families.BOOKKEEPING:
            continue
        if len(op.outputs) == 1 and op.inputs and op.is_direct:
            seen.add(op.stack)
            value = op.outputs[0]
            is_named = trace.values[value].is_float and naming.variable(trace, value)
            if is_named and value not in trace.behind_losses and could_be_by_hand(trace, value):
                yield value


def outside_torch(trace: Trace) -> Iterator[tuple[int, str, Site, bool]]:
    """(gradient, variable, site, is compared) where the two meet as plain numbers."""
    for op in trace.ops:
        site = op.stack[0]
        if op.name not in families.EXITS | families.DISPLAYS or len(op.stack) > 1 or not op.inputs:
            continue
        gradient = stripped(trace, op.inputs[0], families.COPIES)
        if gradient not in trace.gradients or syntax.in_loop(site.statement):
            continue
        for call in (site.node, *syntax.enclosing(site.node)):
            is_compared = bool(re.search("close|equal", syntax.called_name(call)))
            if isinstance(call, ast.Call) and (is_compared or syntax.called_name(call) == "print"):
                names = (node.id for node in ast.walk(call) if isinstance(node, ast.Name))
                yield from ((gradient, name, site, is_compared) for name in names)


def vouched_for(trace: Trace) -> set[int]:
    """Values in a test of the user's that passed, as `force` is in `allclose(force, -x.grad)`."""
    vouched: set[int] = set()
    for op in trace.ops:
        if op.name in ("allclose", "equal") and op.result is True and op.site.is_asserted:
            used = trace.ancestors(*op.inputs, through=partial(_in_statement_of, op))
            if used & trace.gradients.keys():
                vouched |= used
    return vouched


def _in_statement_of(op: Op, other: Op) -> bool:
    return other.site.same_statement(op.site)


def is_residual(trace: Trace, value: int) -> bool:
    """Prediction minus target, which is always proportional to a squared error's gradient."""
    maker = trace.maker(stripped(trace, value, families.COPIES))
    operands = (stripped(trace, v, families.COPIES) for v in maker.inputs) if maker else ()
    return bool(maker and maker.name == "sub") and trace.behind_losses.issuperset(operands)


def is_derived_like(trace: Trace, row: Comparison) -> bool:
    """A formula of the pass's own tensors, with the gradient's shape, that is only ever shown."""
    maker = None if row.by_hand is None else trace.maker(row.by_hand)
    if row.by_hand is None or maker is None:
        return row.by_hand is None and row.agreement.repair is not None
    calls = [call for call in trace.passes if trace.tensor(row.of) in trace.leaves_of(call)]
    seeds = (seed for call in trace.passes for seed in call.seeds if seed is not None)
    of_the_pass = trace.tensors(trace.behind_losses.union(seeds))
    own = trace.ancestors(row.by_hand, through=lambda op: not trace.feeds_a_loss(op))
    formula = [op for op in trace.makers(own) if not trace.feeds_a_loss(op)]
    has_product = any(op.name in _MULTIPLYING for op in formula)
    is_outer = maker.name == "einsum" and set(row.agreement.shapes[1]) <= set(
        row.agreement.shapes[0]
    )
    fits = row.agreement.gap is not None or row.agreement.repair is not None or is_outer
    is_in_training = len(calls) > 1 and trace.tensor(row.of) in trace.changed
    is_summary = trace.values[row.by_hand].size == 1 and maker.name in families.REDUCTIONS
    uses_the_pass = not of_the_pass.isdisjoint(trace.tensors(own))
    # An estimate on other draws or fewer rows, or a preconditioned one, is meant to differ.
    draws = (op for op in trace.makers(trace.behind_losses) if op.name in _DRAWS)
    on_other_data = any(
        trace.ancestors(row.by_hand).isdisjoint(op.outputs)
        for op in draws
        if not trace.values[op.outputs[0]].requires_grad
    ) or any(op.name == "getitem" and isinstance(op.args[1], slice) for op in formula)
    if on_other_data or any(
        op.name.startswith("linalg_") or op.name == "inverse" for op in formula
    ):
        return False
    return fits and has_product and uses_the_pass and not (is_in_training and is_summary)
