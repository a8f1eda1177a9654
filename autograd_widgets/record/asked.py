"""`--compare T=EXPR`: evaluate both sides once the cell has ended."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch

from autograd_widgets.model.measures import Comparison
from autograd_widgets.probes.by_hand import Examiner
from autograd_widgets.probes.comparisons import UNMEASURED, as_numbers
from autograd_widgets.record.state import State


class _Unusable(Exception):
    pass


def comparisons(state: State, examiner: Examiner, scope: dict[str, Any]) -> Iterator[Comparison]:
    for name, expression in state.options.compare:
        code = expression if isinstance(expression, str) else "given"
        try:
            yield _compare(state, examiner, scope, name, expression, code)
        except _Unusable as reason:
            state.skip(f"`--compare {name}={code}` was not checked: {reason}.")


def _evaluate(code: str, scope: dict[str, Any]) -> Any:
    try:
        return eval(code, scope)
    except Exception as error:
        raise _Unusable(f"`{code}` raised {type(error).__name__}: {error}") from None


def _compare(
    state: State, examiner: Examiner, scope: dict[str, Any], name: str, given: object, code: str
) -> Comparison:
    tensor = _evaluate(name.removesuffix(".grad"), scope)
    if not isinstance(tensor, torch.Tensor):
        raise _Unusable(f"`{name}` is a {type(tensor).__name__}, not a tensor")
    item = _evaluate(given, scope) if isinstance(given, str) else given
    candidate = as_numbers(item)
    if candidate is None:
        raise _Unusable(f"`{code}` is a {type(item).__name__}, not real numbers")
    of = state.log.known(tensor) or state.log.add_value(tensor, None)
    of_id, truth, index = _gradient(examiner, tensor, of.id)
    if truth is None:
        why = "no backward pass reached it" if tensor.requires_grad else "it does not require grad"
        raise _Unusable(f"`{name}` has no gradient, since {why}")
    known = state.log.known(item) if isinstance(item, torch.Tensor) else None
    draft = Comparison(
        of_id, name.removesuffix(".grad"), known and known.id, code, "asked", UNMEASURED
    )
    row = examiner.measure(draft, candidate, truth, index)
    if row.agreement.verdict == "differs" and known is None and of.tensor in examiner.trace.changed:
        state.skip(f"`{code}` was evaluated after `{name}` was updated, so it may differ for that.")
        return replace(row, evidence="guessed")
    return row


def _gradient(
    examiner: Examiner, tensor: torch.Tensor, value: int
) -> tuple[int, torch.Tensor | None, int | None]:
    """`.grad` if it holds something, or else what the last recorded pass sent to the tensor."""
    trace = examiner.trace
    live = as_numbers(tensor.grad) if tensor.is_leaf or tensor.retains_grad else None
    for index in reversed(range(len(trace.passes))):
        call = trace.passes[index]
        for candidate in (*(leaf.value for leaf in call.leaves), *examiner.nodes_of(index)):
            if call.finished and trace.tensor(candidate) == trace.tensor(value):
                is_filled = live is not None and bool(live.any())
                recorded = live if is_filled else examiner.gradient_in_pass(index, candidate)
                return candidate, recorded, index
    return value, live, None
