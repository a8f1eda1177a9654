"""Counts and verdicts in words, for the rules, the views and the command line alike."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from autograd_widgets.model.findings import SEVERITIES, Finding
from autograd_widgets.model.results import Learning, Update

NOTHING_RAN = "nothing to check: no tensor was used"
NOT_TRAINED = "it is not trained: it has no gradient and no optimizer"
_DOUBTFUL = {
    "flat": "the loss is flat",
    "rising": "the loss rises",
    "runaway": "the loss runs away",
}
_UNSEEN = ("What ran inside", "was not seen into", "A fault in ")


def counted(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def in_bytes(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} PB"


def tally(findings: Iterable[Finding]) -> str:
    """As "1 error, 2 notes"; empty if there are none."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(counted(counts[each], each) for each in SEVERITIES if each in counts)


def in_steps(steps: int) -> str:
    return f" in {counted(steps, 'step')}" if steps else ""


def opening(findings: Sequence[Finding], ran: str, doubt: str, cut_short: str = "") -> str:
    """How a verdict opens. Only a whole run with no doubt starts with "no problems"."""
    found, calm = tally(findings), "no mistake found" if doubt else "no problems"
    if cut_short:
        return f"{cut_short}; before that, {found or calm}{ran}"
    if any(finding.severity != "note" for finding in findings):
        return found + ran
    return ", ".join(filter(None, (calm + ran, found, doubt and f"but {doubt}")))


def doubt(learning: Learning | None, updates: Iterable[Update], unchecked: Iterable[str]) -> str:
    """Why a run with no finding has still not earned a green mark; empty if it has."""
    if learning and learning.verdict in _DOUBTFUL:
        return _level(learning) if learning.verdict == "flat" else _DOUBTFUL[learning.verdict]
    if (
        learning
        and learning.verdict == "learning"
        and learning.last >= (learning.baseline or math.inf)
    ):
        return "the loss is no better than a constant guess yet"
    if any(update.reason not in ("", NOT_TRAINED) for update in updates):
        return "some parameters never changed"
    unchecked = list(unchecked)
    if any(sentence.startswith("The checks were interrupted") for sentence in unchecked):
        return "the checks were interrupted"
    if any(words in sentence for sentence in unchecked for words in _UNSEEN):
        return "part of the run was not seen into"
    return ""


def _level(learning: Learning) -> str:
    """A loss counts as flat also if it fell, and then stopped without beating a constant guess."""
    first, last, guess = learning.first, learning.last, learning.baseline
    if abs(last - first) <= abs(first) / 20:
        return _DOUBTFUL["flat"]
    if guess is None or last > first:
        return "the loss shows no trend through its noise"
    return f"the loss settles {'above' if last > 1.2 * guess else 'near'} a constant guess"


def of_loss(learning: Learning | None) -> str:
    if learning is None:
        return ""
    name = f"`{learning.name}`" if learning.name.isidentifier() else learning.name or "loss"
    text = f"{name} {loss(learning.first)} → {loss(learning.last)}"
    if learning.baseline is not None:
        text += f", where a constant guess scores {loss(learning.baseline)}"
    return text + (", too short to tell whether it learns" if learning.verdict == "unknown" else "")


def loss(value: float) -> str:
    return "NaN" if math.isnan(value) else f"{value:#.3g}".rstrip(".")


def number_in_code(value: float) -> str:
    """As people write a rate: 0.01, 3e-5."""
    return f"{value:g}".replace("e-0", "e-").replace("e+0", "e")
