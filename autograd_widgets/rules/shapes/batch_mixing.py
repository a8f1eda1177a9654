"""The samples of a batch leak into each other.

A softmax over the batch dimension, a `view` where a transpose was needed, or a recurrent or
attention layer that takes the batch for the sequence, makes each sample's result depend on the
others. Batch norm and contrastive losses mix samples on purpose. Other ways to mix them are found
only with `--batch`, which changes one sample and watches the rest.

Wrong:

    net = nn.Linear(4, 3)
    chances = net(torch.rand(8, 4)).softmax(dim=0)
    F.nll_loss(chances.log(), torch.zeros(8, dtype=torch.long)).backward()

Right:

    net = nn.Linear(4, 3)
    chances = net(torch.rand(8, 4)).softmax(dim=1)
    F.nll_loss(chances.log(), torch.zeros(8, dtype=torch.long)).backward()
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from autograd_widgets.model import families, naming
from autograd_widgets.model.ops import Axis, Op
from autograd_widgets.model.source import Site
from autograd_widgets.model.trace import Trace
from autograd_widgets.rules import diagnosis
from autograd_widgets.rules.diagnosis import Diagnosis
from autograd_widgets.rules.evidence import axes, links, origins, row_order, words

EXPLAINS = ("batch-mixing",)
_BLOCKS = ("TransformerEncoderLayer", "TransformerDecoderLayer")  # these take `batch_first`
_EVERYTHING = frozenset({-1})  # all findings of this kind in one run are about the same mixing


def check(trace: Trace) -> Iterator[Diagnosis]:
    found = [each for loss in _losses(trace) for each in _along_samples(trace, loss)]
    found += row_order.out_of_step(trace)
    if trace.mixing:
        found.append(_measured(trace, trace.ops[trace.mixing.op], trace.mixing.size))
    return (replace(each, about=_EVERYTHING) for each in found)


def _losses(trace: Trace) -> Iterable[Op]:
    """One call from each line that reduces a batch to a loss."""
    firsts: dict[object, Op] = {}
    for op in trace.ops:
        if not op.outputs:
            continue
        is_total = op.name in ("mean", "sum") and trace.values[op.outputs[0]].size == 1
        is_loss = families.is_loss(op) or (is_total and trace.feeds_a_loss(op))
        if is_loss and trace.values[op.inputs[0]].requires_grad:
            firsts.setdefault((op.stack, op.name), op)
    return firsts.values()


def _along_samples(trace: Trace, loss: Op) -> Iterator[Diagnosis]:
    """Follow the dimension that a loss averages over, as far back as it goes."""
    if trace.shape(loss.inputs[0])[:1] <= (1,):
        return
    for value, dimension in axes.lineage(trace, (loss.inputs[0], 0)):
        op = trace.maker(value)
        if op is None or not trace.parents(value):
            continue
        found = None
        if op.name in ("softmax", "log_softmax"):
            found = _softmax(trace, op, dimension, loss)
        elif op.name == "div":
            found = _divided_by_the_total(trace, op, dimension)
        elif op.name in ("view", "reshape") and not axes.sources(trace, (value, dimension)):
            found = _scrambled(trace, op, dimension)
        elif op.name in families.RECURRENT or op.name == "multi_head_attention_forward":
            found = _sequence(trace, op, value, dimension, loss)
        if found:
            yield found


def _is_data(trace: Trace, axis: Axis) -> bool:
    """Whether an axis starts in data, and not among a layer's features."""
    value, dimension = axes.origin(trace, axis)
    return (
        not trace.values[value].requires_grad
        and trace.tensor(value) not in trace.owners
        and dimension < max(len(trace.shape(value)) - 1, 1)
    )


def _story(op: Op, loss: Op) -> tuple[tuple[str, Site], ...]:
    return ("it is applied here", op.site), (
        "the loss takes that dimension for the samples",
        loss.site,
    )


def _softmax(trace: Trace, op: Op, dimension: int, loss: Op) -> Diagnosis | None:
    value = op.outputs[0]
    shape = trace.shape(value)
    is_along_samples = dimension == links.softmax_dimension(op, len(shape))
    if not is_along_samples or not _is_data(trace, (value, dimension)):
        return None
    others = [d for d, size in enumerate(shape) if d != dimension and size > 1]
    features = [d for d in others if trace.values[axes.origin(trace, (value, d))[0]].is_parameter]
    if not features and len(shape) > 2 and len(shape) - 1 in others and _weighs_values(trace, op):
        features = [len(shape) - 1]
    is_normalised_twice = any(
        o is not op and o.name in ("softmax", "log_softmax") for o in trace.users(op.inputs[0])
    )
    sums_both_ways = not families.is_loss(loss) and trace.shape(loss.inputs[0]) == shape
    if not features or is_normalised_twice or sums_both_ways:
        return None
    site, right = origins.deciding_site(trace, op), features[0]
    right = -1 if right == len(shape) - 1 else right  # which also suits a single sample
    code = re.sub(rf"(dim\s*=\s*|\(|,\s*){dimension}\)$", rf"\g<1>{right})", site.text)
    return Diagnosis(
        "warning",
        site,
        f"this softmax runs over dimension {dimension} of {shape}, which holds the "
        f"{shape[dimension]} samples, so they compete with each other",
        f"normalise each sample over its own {shape[right]} scores: `dim={right}`",
        story=_story(op, loss),
        edits=(diagnosis.replace(site, code) if code != site.text else None,),
        ops=(op.id,),
    )


def _weighs_values(trace: Trace, softmax: Op) -> bool:
    """As attention does, in a product that sums over the last dimension."""
    weights = trace.descendants(*softmax.outputs, through=lambda op: op.name == "dropout")
    return any(
        op.name in ("matmul", "bmm") and op.inputs[0] in weights for op in trace.users_of(weights)
    )


def _divided_by_the_total(trace: Trace, op: Op, dimension: int) -> Diagnosis | None:
    """`w / w.sum()` inside a model, where `w` has a row for each sample."""
    total, rows = trace.maker(op.inputs[-1]), trace.values[op.inputs[0]]
    if total is None or total.name not in ("sum", "norm") or total.inputs != op.inputs[:1]:
        return None
    if not op.modules or trace.values[op.inputs[-1]].size > 1:
        return None
    if rows.size == rows.shape[dimension] or not _is_data(trace, (rows.id, dimension)):
        return None
    return Diagnosis(
        "warning",
        total.site,
        f"this `{total.name}` runs over all of {rows.shape}, "
        f"so each of the {rows.shape[dimension]} samples is scaled by the others too",
        f"take it for each sample: `.{total.name}(dim=-1, keepdim=True)`",
        ops=(op.id,),
    )


def _scrambled(trace: Trace, op: Op, dimension: int) -> Diagnosis | None:
    source = op.inputs[0]
    before, after = trace.shape(source), trace.shape(op.outputs[0])
    of_that_size = [d for d, size in enumerate(before) if size == after[dimension]]
    places = [d for d in of_that_size if _is_data(trace, (source, d))]
    if not places or len(before) < 2:
        return None
    is_last_to_first = dimension == 0 and places[0] == len(before) - 1
    if is_last_to_first and not trace.values[source].requires_grad:
        return None
    move = f".transpose({min(places[0], dimension)}, {max(places[0], dimension)})"
    receiver = naming.operand_node(op, source)
    code = op.site.text
    if receiver and op.is_method and abs(places[0] - dimension) == 1:
        start = op.site.source.text(receiver)
        code = code.replace(f"{start}.{op.name}(", f"{start}{move}.reshape(", 1)
    return Diagnosis(
        "warning",
        op.site,
        f"`{op.name}` turns {before} into {after} without moving any number, so each of the "
        f"{after[dimension]} samples gets pieces of others",
        f"the samples are in dimension {places[0]}; move them first: "
        f"`{code if code != op.site.text else move}`",
        marks=words.shape_marks(trace, op, op.site),
        edits=(diagnosis.replace(op.site, code) if code != op.site.text else None,),
        ops=(op.id,),
    )


def _sequence(trace: Trace, op: Op, value: int, dimension: int, loss: Op) -> Diagnosis | None:
    shape = trace.shape(op.inputs[0])
    time = links.time_dimension(op) if op.name in families.RECURRENT else 0
    if len(shape) != 3 or value != op.outputs[0] or dimension != time or shape[1 - time] == 1:
        return None
    # With a prediction for every step of every sequence, either dimension may come first.
    if (value, 1 - time) in axes.behind(trace, loss.inputs[0]) or not families.is_loss(loss):
        return None
    blocks = (c.module for c in op.modules if trace.modules[c.module].type.startswith(_BLOCKS))
    layer = next(blocks, origins.stock_module(trace, op))
    site = (None if layer is None else origins.module_site(trace, layer)) or op.site
    return Diagnosis(
        "warning",
        site,
        f"this layer reads dimension {time} of {shape} as the sequence, but the loss reads it as "
        f"the {shape[time]} samples, so information flows from sample to sample",
        f"build the layer with `batch_first={time == 0}`, or transpose its input",
        story=_story(op, loss),
        ops=(op.id,),
    )


def _measured(trace: Trace, op: Op, size: int) -> Diagnosis:
    shape = trace.shape(op.outputs[0])
    is_meant = op.name == "batch_norm" or shape.count(size) > 1 or shape.count(2 * size) > 1
    help_ = "apply it to each sample by itself: check the dimension that it works on"
    if is_meant:
        help_ = (
            "this is how batch norm and pairwise losses work; "
            "one sample at a time gives other numbers"
        )
    return Diagnosis(
        "note" if is_meant else "warning",
        origins.deciding_site(trace, op),
        f"`{words.op_name(op)}` mixes the samples: changing one of the {size} changed the results "
        "of others",
        help_,
        ops=(op.id,),
    )
