"""What stands beside the graph: the details of a node, or one step of backward."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from autograd_widgets.model.findings import Finding
from autograd_widgets.model.graph import BackwardStep, Node, Numbers
from autograd_widgets.views import words
from autograd_widgets.views.graph import labels
from autograd_widgets.views.graph.folding import Box, Folding
from autograd_widgets.views.html import findings
from autograd_widgets.views.html.markup import badge, code, paragraph, prose, quiet, tag, text
from autograd_widgets.views.html.tensors import tensor

MOST_FLOWS = 6
_ROLES = {
    "parameter": "A parameter: backward adds its gradient to `.grad`.",
    "input": "Data or a constant: it needs no gradient.",
    "cut": "The graph is cut here: no gradient passes to what came before.",
}


def details(box: Box, folding: Folding) -> str:
    node = box.nodes[0]
    parts = [_title(node)]
    tone, mark = labels.trouble(box, folding)
    if tone in ("error", "warning") and node.id not in folding.findings:
        parts.append(paragraph(badge(mark, tone)))
    parts += [_finding(finding, node) for finding in folding.findings.get(node.id, ())[:3]]
    parts.append(_line(node))
    if node.role in _ROLES:
        parts.append(paragraph(prose(_ROLES[node.role])))
    if node.is_root:
        parts.append(paragraph("Backward starts here."))

    taken = [edge for edge in folding.edges if edge.target == node.id]
    inputs = [
        f"{code(_name(folding.nodes[edge.source]))} {words.shape(edge.shape)}"
        for edge in taken[:MOST_FLOWS]
    ]
    facts = {
        "Takes": "<br>".join(inputs) + _more(len(taken)),
        "Shape": f"{words.shape(node.shape)} {quiet(node.dtype)}".strip(),
        "Inside": code(node.scopes[-1].name) if node.scopes else "",
        "Saved for backward": "<br>".join(map(code, node.saved)),
        "Gradient": tensor(node.gradient) if node.role in ("parameter", "operation") else "",
    }
    parts += [_fact(label, value) for label, value in facts.items() if value]
    if box.around:
        group = box.around[-1]
        parts.append(_button(f"Fold {words.clip_name(group.title, 30)}", data_fold=group.key))
    return "".join(parts)


def _finding(finding: Finding, node: Node) -> str:
    """Its "this line" may be another than the node's, which stands right below."""
    is_here = node.place is not None and str(node.place) == str(finding.place)
    where = "" if is_here else text(f"{finding.place}: ")
    return paragraph(badge(finding.severity, finding.severity), " ", where, prose(finding.message))


def step(
    step: BackwardStep,
    arrivals: Sequence[tuple[str, Numbers | None]],
    nodes: Mapping[str, Node],
    is_hidden: bool,
) -> str:
    """`arrivals` are the node and the gradient of each flow that adds up to `step.incoming`."""
    node = nodes[step.node]
    incoming = tensor(step.incoming)
    if len(arrivals) > 1:
        terms = [
            paragraph("+ " * bool(at), tensor(gradient), " ", quiet(f"from {_name(nodes[source])}"))
            for at, (source, gradient) in enumerate(arrivals[:MOST_FLOWS])
        ]
        incoming = "".join(terms) + _more(len(arrivals)) + tag("div", "sum", "= ", incoming)
    label = f"Gradient in: {len(arrivals):,} paths add up" if arrivals[1:] else "Gradient in"
    parts = [_title(node), _line(node), _fact(label, incoming, "stage")]
    if step.rule:
        parts.append(_fact("Local rule", code(step.rule), "stage"))
    flows = [flow for flow in step.outgoing if flow.target in nodes]
    if flows:
        sent = [
            paragraph(tensor(flow.gradient), " ", quiet(f"to {_name(nodes[flow.target])}"))
            for flow in flows[:MOST_FLOWS]
        ]
        parts.append(_fact("Gradient out", "".join(sent) + _more(len(flows)), "stage"))
    if step.total is not None:
        parts.append(_fact(f"{node.label}.grad now holds", tensor(step.total), "stage"))
    if is_hidden:
        parts.append(_button("Unfold to this node", data_node=node.id))
    return "".join(parts)


def _name(node: Node) -> str:
    return words.clip_name(node.name or node.label, 30)


def _title(node: Node) -> str:
    name = tag("b", "", text(labels.node_title(node)))
    return tag("div", "headline", name, " ", quiet(node.torch_name))


def _line(node: Node) -> str:
    if node.place is None or not node.place.file:
        return ""
    return paragraph(quiet(words.where(node.place))) + findings.source(node.place)


def _fact(label: str, value: str, classes: str = "") -> str:
    label = tag("div", "fact-label", text(label))
    return tag("div", f"fact {classes}", label, tag("div", "fact-value", value))


def _more(total: int) -> str:
    return paragraph(quiet(f"and {total - MOST_FLOWS:,} more")) if total > MOST_FLOWS else ""


def _button(label: str, **attributes: str) -> str:
    return tag("div", "bar", tag("button", "", text(label), **attributes))
