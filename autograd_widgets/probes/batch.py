"""`--batch`: the gradient sample by sample, and whether the samples affect each other."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import torch

from autograd_widgets.model import families, naming
from autograd_widgets.model.measures import Mixing
from autograd_widgets.model.ops import Op
from autograd_widgets.model.results import Batch, BatchRow, Reduction
from autograd_widgets.model.trace import Trace
from autograd_widgets.probes.numbers import numbers_of
from autograd_widgets.probes.numeric import Objective, first_whole_passes, own_gradient
from autograd_widgets.probes.replay import CannotReplay, Replay, widened
from autograd_widgets.probes.slopes import noise_like
from autograd_widgets.probes.tape import Tape

SHOWN_SAMPLES = 8
SHOWN_PARAMETERS = 24


def measure(
    trace: Trace, tape: Tape, skip: Callable[[str], None]
) -> tuple[Batch | None, Mixing | None]:
    reason = "no backward pass finished with its forward seen"
    for index, _ in first_whole_passes(trace):
        try:
            return _measure(trace, tape, index)
        except CannotReplay as why:
            reason = str(why)
    skip(f"`--batch` was not checked: {reason}.")
    return None, None


def _measure(trace: Trace, tape: Tape, index: int) -> tuple[Batch, Mixing | None]:
    call = trace.passes[index]
    leaves = [leaf.value for leaf in call.leaves if trace.values[leaf.value].is_float]
    attached = {v for v in trace.ancestors(*call.roots) if trace.values[v].requires_grad}
    data = {v for a in attached for v in trace.parents(a) if v not in attached and trace.shape(v)}
    data = {v for v in data if trace.ancestors(v).isdisjoint(attached)}
    reductions = [
        op for op in _last_reductions(trace, call.roots[0]) if trace.ancestors(*op.inputs) & data
    ]
    if not reductions:
        raise CannotReplay("the loss is no sum or mean over samples of data")
    size = _batch_size(trace, reductions[0], data)
    objective = Objective(trace, tape, call, {*leaves, *data})
    leaves = [leaf for leaf in leaves if leaf in objective.replay.constants]
    given = {leaf: widened(objective.replay.constants[leaf]).requires_grad_() for leaf in leaves}
    tensors = objective.replay.run(given)
    terms = list(_terms(trace, objective.of(tensors), tensors, reductions, size))
    if not terms:
        raise CannotReplay("the samples could not be told apart in the loss")

    def share(rows: slice) -> tuple[torch.Tensor, ...]:
        seeds = []
        for _, gradient in terms:
            kept = torch.zeros_like(gradient).reshape(size, -1)
            kept[rows] = gradient.reshape(size, -1)[rows]
            seeds.append(kept.reshape(gradient.shape))
        outputs = [tensors[value] for value, _ in terms]
        return torch.autograd.grad(
            outputs, list(given.values()), seeds, True, materialize_grads=True
        )

    shown = [share(slice(n, n + 1)) for n in range(min(size, SHOWN_SAMPLES))]
    totals = [sum(parts) for parts in zip(*shown, share(slice(SHOWN_SAMPLES, None)))]
    real = [own_gradient(trace, tape, index, leaf) for leaf in leaves]
    adds_up = all(
        mine is not None and float((total - mine).norm()) <= 1e-3 * float(mine.norm()) + 1e-6
        for total, mine in zip(totals, real)
    )
    is_mean = _averages(trace, reductions[0], size)
    scale = size if is_mean else 1
    rows = tuple(
        BatchRow(
            naming.name(trace, leaf),
            tuple(filter(None, (numbers_of(s[n] * scale) for s in shown))),
            whole,
        )
        for n, leaf in enumerate(leaves[:SHOWN_PARAMETERS])
        if (whole := numbers_of(real[n]))
    )
    mixing = _first_mixing(trace, tape, [value for value, _ in terms], data, size)
    reduction: Reduction = "other" if not adds_up else "mean" if is_mean else "sum"
    return Batch(size, reduction, mixing is None, "", rows), mixing


def _last_reductions(trace: Trace, root: int) -> list[Op]:
    """The ops at which many numbers become the few that the loss is made of."""

    def is_scalar(op: Op) -> bool:
        return all(trace.values[value].size == 1 for value in op.inputs)

    makers = (trace.maker(value) for value in sorted(trace.ancestors(root, through=is_scalar)))
    return [
        op
        for op in makers
        if op and (op.name in ("sum", "mean") or families.is_loss(op)) and trace.shape(op.inputs[0])
    ]


def _batch_size(trace: Trace, reduction: Op, data: set[int]) -> int:
    rows = trace.shape(reduction.inputs[0])[0]
    behind = sorted(trace.ancestors(reduction.inputs[0]) & data)
    sizes = [trace.shape(value)[0] for value in behind]
    return rows if rows in sizes else next((s for s in sizes if s > 1 and rows % s == 0), rows)


def _terms(
    trace: Trace,
    loss: torch.Tensor,
    tensors: dict[int, torch.Tensor],
    reductions: list[Op],
    size: int,
) -> Iterator[tuple[int, torch.Tensor]]:
    """Each tensor with a row for each sample that enters the loss, and the gradient at it."""
    for op in reductions:
        result = tensors[op.outputs[0]]
        for value in op.inputs:
            shape = trace.shape(value)
            if tensors[value].requires_grad and shape and shape[0] % size == 0:
                (weight,) = torch.autograd.grad(loss, result, retain_graph=True)
                yield value, torch.autograd.grad(result, tensors[value], weight, True)[0]


def _averages(trace: Trace, reduction: Op, size: int) -> bool:
    if families.is_loss(reduction):
        is_mean = reduction.kwargs.get("reduction", "mean") != "sum"
    else:
        is_mean = reduction.name == "mean"
    users = trace.users(reduction.outputs[0])
    return is_mean or any(op.name == "div" and op.argument(1) == size for op in users)


def _first_mixing(
    trace: Trace, tape: Tape, terms: list[int], data: set[int], size: int
) -> Mixing | None:
    """Change one sample, and see where the change first reaches the others."""
    if size < 2:
        return None
    replay = Replay(trace, tape, terms, data)
    batches = [v for v in replay.constants if v in data and trace.shape(v)[0] == size]
    changed = {value: _with_another_first_sample(replay.constants[value]) for value in batches}
    with torch.no_grad():
        before, after = replay.run({}), replay.run(changed)

    def spreads(value: int) -> bool:
        old, new = before[value].double(), after[value].double()
        if old.shape != new.shape or not old.numel():
            return False
        moved = (old - new).nan_to_num(0, 0, 0).abs() > 1e-11 * old.nan_to_num(0, 0, 0).abs().max()
        return not _is_confined(moved, size)

    if not any(map(spreads, terms)):
        return None
    first = next(op for op in replay.ops if any(spreads(v) for v in op.outputs if v in before))
    return Mixing(first.id, size)


def _with_another_first_sample(batch: torch.Tensor) -> torch.Tensor:
    other = widened(batch)
    if batch.is_floating_point():
        other[0] = other[0] * (1 - 0.1 * noise_like(other[0], 0).sigmoid()) * 0.9 + 0.1 * other[1]
    else:
        other[0] = next((row for row in batch if not torch.equal(row, batch[0])), batch[0])
    return other


def _is_confined(moved: torch.Tensor, size: int) -> bool:
    """Whether the changes lie in one sample's part of some dimension."""
    if not moved.any():
        return True
    for dimension, length in enumerate(moved.shape):
        if length % size == 0:
            hit = moved.movedim(dimension, 0).reshape(length, -1).any(1)
            if (
                int(hit.reshape(size, -1).any(1).sum()) == 1
                or int(hit.reshape(-1, size).any(0).sum()) == 1
            ):
                return True
    return False
