"""What the best constant guess would score on the recorded batches."""

from __future__ import annotations

import math
import statistics
from dataclasses import dataclass

import torch

from autograd_widgets.dataflow import terms, training
from autograd_widgets.dataflow.terms import Fit
from autograd_widgets.model.families import CLASS_LOSSES
from autograd_widgets.record.finished import Record

MOST_NUMBERS = 100_000  # of targets
_PLAIN_OPTIONS = {"weight": None, "pos_weight": None, "label_smoothing": 0.0}


@dataclass(frozen=True)
class Baseline:
    SUBJECT = "the score of a constant guess"

    score: float | None = None
    error: float = 0.0  # its standard error, from batch to batch
    is_of_classes: bool = False

    @classmethod
    def measure(cls, record: Record) -> Baseline:
        trace, curves = record.trace, training.curves(record.trace)
        batches: list[tuple[Fit, float, torch.Tensor]] = []
        for call in training.passes(trace, curves[0]) if curves else ():
            root = terms.unscaled(trace, call)
            parts = terms.of(trace, root)
            fit = terms.fit(trace, parts[0].value) if len(parts) == 1 else None
            if not fit or parts[0].factor <= 0 or not _is_alone(record, root, parts[0]):
                return cls()
            if any(fit.op.kwargs.get(key, usual) != usual for key, usual in _PLAIN_OPTIONS.items()):
                return cls()
            # A target that a model computes moves as that learns.
            if any(map(trace.is_weight, trace.ancestors(fit.targets))):
                return cls()
            targets = record.tape.value(fit.targets)
            if targets is not None and sum(each.numel() for *_, each in batches) < MOST_NUMBERS:
                batches.append((fit, parts[0].factor * fit.addends, targets))
        scores = _scores(record, batches) if batches else []
        if not scores or not all(map(math.isfinite, scores)) or max(scores) <= 0:
            return cls()
        error = statistics.pstdev(scores) / math.sqrt(len(scores))
        return cls(statistics.fmean(scores), error, batches[0][0].loss in CLASS_LOSSES)


def _is_alone(record: Record, root: int, term: terms.Term) -> bool:
    """Whether the loss is this term times its factor, with no constant added."""
    total, part = record.tape.value(root), record.tape.value(term.value)
    if total is None or part is None or total.numel() != 1:
        return False
    return math.isclose(float(total), term.factor * float(part), rel_tol=1e-3)


def _scores(record: Record, batches: list[tuple[Fit, float, torch.Tensor]]) -> list[float]:
    fit, shape = batches[0][0], record.trace.shape(batches[0][0].predictions)
    all_targets = [targets for *_, targets in batches]
    if fit.loss in CLASS_LOSSES:
        if all_targets[0].is_floating_point() or len(shape) < 2:
            return []
        each = _of_classes(all_targets, shape[1])
    elif all(t.ndim and t.shape[1:] == shape[1:] and t.ndim == len(shape) for t in all_targets):
        each = _of_numbers(fit, [targets.float() for targets in all_targets])
    else:
        return []
    return [score * scale for score, (_, scale, _) in zip(each, batches)]


def _of_classes(batches: list[torch.Tensor], classes: int) -> list[float]:
    kept = [targets[(targets >= 0) & (targets < classes)].long() for targets in batches]
    # One more of each class: with few samples of many classes, this tends to the even guess.
    counts = torch.bincount(torch.cat(kept), minlength=classes) + 1
    surprise = -(counts / counts.sum()).log()
    if counts.sum() < 6 * classes:
        surprise.fill_(math.log(classes))
    return [float(surprise[targets].mean()) for targets in kept]


def _of_numbers(fit: Fit, batches: list[torch.Tensor]) -> list[float]:
    together = torch.cat(batches)
    # One guess for each output, but one for all places of a picture or a sequence.
    is_table = together.ndim <= 2 and len(together) >= 16
    mean = together.mean(0) if is_table else together.mean()
    if fit.loss.startswith("binary_cross_entropy"):
        if not 0 <= float(together.min()) <= float(together.max()) <= 1:
            return []
        xlogy = torch.special.xlogy
        return [-float((xlogy(t, mean) + xlogy(1 - t, 1 - mean)).mean()) for t in batches]
    if len(together) < 8 or not bool((together != together[0]).any()):
        return []
    if fit.loss == "mse_loss":
        return [float((targets - mean).square().mean()) for targets in batches]
    if fit.loss not in ("l1_loss", "smooth_l1_loss", "huber_loss"):
        return []
    middle = together.median(0).values if is_table else together.median()
    options = {key: fit.op.kwargs[key] for key in ("beta", "delta") if key in fit.op.kwargs}
    score = getattr(torch.nn.functional, fit.loss)
    return [float(score(middle.expand_as(targets), targets, **options)) for targets in batches]
