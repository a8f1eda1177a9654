"""Each supported torch words these errors in its own way."""

import pytest
from programs import run


@pytest.mark.parametrize(
    ("program", "kind"),
    [
        ("F.one_hot(torch.ones(2))", "dtype-mismatch"),
        ("nn.LSTM(2, 2)(torch.ones(1, 1, 2).double())", "dtype-mismatch"),
        ("torch.mm(torch.ones(2), torch.ones(2, 2))", "shape-mismatch"),
    ],
)
def test_an_error_gets_its_kind(program, kind):
    assert [finding.kind for finding in run(program).alarms] == [kind]


@pytest.mark.parametrize("result", ["w // 2", "torch.igamma(w, w)"])
def test_a_missing_derivative_is_foreseen(result):
    outcome = run(f"w = torch.ones(1, requires_grad=True)\n({result}).sum().backward()", "--stop")
    assert type(outcome.error).__name__ == "BackwardStopped"
    assert "derivative for" in outcome.alarms[0].message
