"""An update binds a name to a new tensor, and the tensor that is trained does not get it.

`w = w - rate * w.grad` does not change `w`: it makes a new tensor and points the name at that.
A module, a list or an optimizer that holds the old tensor never sees the update, and the new
tensor is no leaf that requires grad, so it gets no `.grad`. Rebinding is fine if the new tensor is
made a leaf and the next pass uses it, and in meta-learning.

Wrong:

    net = nn.Linear(3, 1)
    net(torch.ones(2, 3)).sum().backward()
    with torch.no_grad():
        for p in net.parameters():
            p = p - 0.1 * p.grad

Right:

    net = nn.Linear(3, 1)
    net(torch.ones(2, 3)).sum().backward()
    with torch.no_grad():
        for p in net.parameters():
            p -= 0.1 * p.grad
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from autograd_widgets.model import families, naming, syntax
from autograd_widgets.model.ops import Op
from autograd_widgets.model.passes import Pass
from autograd_widgets.model.source import Site
from autograd_widgets.model.trace import Trace
from autograd_widgets.rules import diagnosis
from autograd_widgets.rules.diagnosis import Diagnosis
from autograd_widgets.rules.evidence import origins, timeline, words
from autograd_widgets.rules.evidence.rebinding import Rebinding, rebindings

EXPLAINS = (
    "non-leaf-grad",
    "missing-grad",
    "not-updated",
    "graph-cut",
    "graph-freed",
    "graph-growth",
    "stale-gradient",
    "rebound-parameter",
)

_BLENDS = families.ARITHMETIC | families.CLAMPS | {"lerp"}


def check(trace: Trace) -> Iterator[Diagnosis]:
    by_site: dict[Site, list[Rebinding]] = defaultdict(list)
    for rebinding in rebindings(trace):
        if rebinding.outcome in ("stranded", "broken"):
            by_site[rebinding.site].append(rebinding)
    for site, group in by_site.items():
        yield _lost_update(trace, site, group)
    yield from _replaced_behind_optimizer(trace)
    yield from _loop_variables_rebound(trace)


def _lost_update(trace: Trace, site: Site, group: list[Rebinding]) -> Diagnosis:
    first = group[0]
    tensors = trace.tensors(rebinding.move.parameter for rebinding in group)
    names = words.tensors_named(trace, tensors)
    variable = first.variable or trace.names.get(min(tensors), "w")
    if first.outcome == "stranded":
        verb = "changes" if len(tensors) == 1 else "change"
        message = (
            f"`{variable} = ...` only points the name at a new tensor, so {names} never {verb}"
        )
        note = "whatever held the old tensor (a module, a list, an optimizer) still holds it"
    else:
        state = "is not a leaf" if first.heir.requires_grad else "does not require grad"
        message = (
            f"after this update `{variable}` is a new tensor that {state}, so it gets no `.grad`"
        )
        note = "`=` does not change a tensor: it makes the name point at another one"
    lines = _in_place(trace, site, first)
    example = f"`{lines[-1].strip()}`" if lines else "with `-=` or `copy_`"
    happened = {event.what for event in timeline.of(trace, trace.tensor(first.move.parameter))}
    is_cleared = first.outcome == "stranded" or "clear" in happened or _clears(site)
    help_ = f"change the tensor in place: {example}"
    if trace.ops[first.move.op].grad_enabled:
        help_ += " inside `with torch.no_grad():`"
    if not is_cleared:
        help_ += f", and then clear its gradient: `{variable}.grad = None`"
        lines = lines and [*lines, f"{variable}.grad = None"]
    return Diagnosis(
        "warning",
        site,
        message,
        help_,
        notes=(note,),
        edits=(diagnosis.rewrite(site, *lines) if lines else None,),
        about=tensors.union(*(rebinding.heirs for rebinding in group)),
        lost=tensors,
    )


def _clears(site: Site) -> bool:
    """Whether the code after an update clears gradients, though the run may not have got there."""
    scope = syntax.scope_of(site.statement) if site.statement else None
    code = ast.unparse(scope) if scope else ""
    return any(word in code for word in ("zero_(", "zero_grad(", ".grad = None"))


def _in_place(trace: Trace, site: Site, rebinding: Rebinding) -> list[str]:
    op, variable = trace.ops[rebinding.move.op], rebinding.variable
    value = syntax.assigned_value(site.statement)
    if value is None or site.targets != (variable,) or not site.same_statement(op.site):
        return []
    makes_a_leaf = {"requires_grad_", "Parameter"} & set(map(syntax.called_name, ast.walk(value)))
    if makes_a_leaf or isinstance(value, (ast.ListComp, ast.DictComp, ast.List)):
        return []
    line = f"{variable}.copy_({site.source.text(value)})"
    if isinstance(value, ast.BinOp) and site.source.text(value.left) == variable:
        operator = {ast.Add: "+=", ast.Sub: "-="}.get(type(value.op))
        line = f"{variable} {operator} {site.source.text(value.right)}" if operator else line
    return ["with torch.no_grad():", f"    {line}"] if op.grad_enabled else [line]


def _replaced_behind_optimizer(trace: Trace) -> Iterator[Diagnosis]:
    """The optimizer steps a tensor that no pass uses, while its like is used and never stepped."""
    reached, looked_after = timeline.with_gradient(trace), trace.held | timeline.moved(trace)
    in_use = trace.alive & (reached | trace.owners.keys())
    strays: dict[int, Pass] = {}  # with the first pass that reached each
    for call in (call for call in trace.passes if call.fills_grad):
        for value in (
            trace.values[leaf.value] for leaf in call.leaves if leaf.gradient is not None
        ):
            if value.is_leaf and value.tensor not in looked_after:
                strays.setdefault(value.id, call)
    for serial, optimizer in trace.optimizers.items():
        idle = {
            t: shape for t, shape in zip(optimizer.tensors, optimizer.shapes) if t not in in_use
        }
        made = origins.optimizer_site(trace, serial) if optimizer.steps and idle else None
        if made is None:
            continue
        by_site = defaultdict(set)
        for stray, call in strays.items():
            missed = {idle[tensor] for tensor in idle.keys() - trace.leaves_of(call)}
            if trace.shape(stray) in missed and (site := _made_beside(trace, stray, made)):
                by_site[site].add(trace.tensor(stray))
        for site, tensors in by_site.items():
            if not trace.held & reached and len(tensors) < len(strays):
                continue  # a whole other model: that is `not-updated`
            yield _replaced(trace, site, frozenset(tensors), optimizer.name, made)


def _made_beside(trace: Trace, value: int, optimizer: Site) -> Site | None:
    """Where a tensor was made; if with a whole new model, the call that built that."""
    born, first = origins.birth(trace, value), trace.maker(trace.on_storage(value)[0].id)
    sets_an_attribute = born and any("." in target for target in born.targets)
    if first is None or (born and sets_an_attribute and "__init__" not in born.place.function):
        return born
    callers = (site for site in first.stack[1:] if site.place.function == optimizer.place.function)
    return next(callers, born)


def _loop_variables_rebound(trace: Trace) -> Iterator[Diagnosis]:
    """An update that needs no gradient, such as a moving average, given to a loop's variable."""
    by_site: dict[Site, set[int]] = defaultdict(set)
    for op in trace.ops:
        if op.name in _BLENDS and op.outputs and not op.written and _is_forgotten(op.site):
            by_site[op.site] |= _weights_read_as_the_target(trace, op)
    for site, tensors in by_site.items():
        if tensors and not tensors & timeline.moved(trace):
            (name,), names = site.targets, words.tensors_named(trace, tensors)
            code = f"{name}.data.copy_({site.text})"
            yield Diagnosis(
                "warning",
                site,
                f"`{name} = ...` only points the loop's variable at a new tensor, "
                f"and leaves {names} unchanged",
                f"change the tensor in place: `{code}`",
                edits=(diagnosis.rewrite(site, code),),
                about=frozenset(tensors),
                lost=frozenset(tensors),
            )


def _weights_read_as_the_target(trace: Trace, op: Op) -> frozenset[int]:
    line = trace.ancestors(*op.outputs, through=lambda other: other.site.same_statement(op.site))
    operands = ((user, value) for user in trace.makers(line) for value in user.inputs)
    named = (v for user, v in operands if naming.operand(trace, user, v) in op.site.targets)
    return trace.tensors(filter(trace.is_weight, named))


def _is_forgotten(site: Site) -> bool:
    """Whether a result goes to the variable of its loop, as the last thing that the loop does."""
    loop = syntax.parent(site.statement)
    if not isinstance(loop, ast.For) or loop.body[-1] is not site.statement:
        return False
    variables = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
    return len(site.bound_names) == 1 and site.bound_names[0] in variables


def _replaced(
    trace: Trace, site: Site, tensors: frozenset[int], optimizer: str, made: Site
) -> Diagnosis:
    names = words.tensors_named(trace, tensors)
    holder = f"`{optimizer}`" if optimizer else "the optimizer"
    value, edit = syntax.assigned_value(site.statement), None
    wrapped = syntax.call_arguments(value) if syntax.called_name(value) == "Parameter" else []
    if len(wrapped) == len(site.targets) == 1 and "__init__" not in site.place.function:
        code = f"{site.targets[0]}.data.copy_({site.source.text(wrapped[0])})"
        edit = diagnosis.rewrite(site, code)
    return Diagnosis(
        "warning",
        site,
        f"this line replaces {names} after {holder} was built: "
        f"{holder} still steps the old tensor, which the loss no longer uses",
        f"write the new numbers into the old tensor with `copy_`, or build {holder} after this "
        "line",
        story=((f"{holder} took its tensors here", made),),
        edits=(edit,),
        about=tensors,
        lost=tensors,
    )
