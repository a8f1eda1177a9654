"""How steps are counted, also when they nest or raise, and which are recorded."""

import pytest
from programs import run_both


def test_a_step_that_calls_its_parents_counts_once():
    outcome = run_both("""
        net = nn.Linear(2, 1)
        torch.optim.SGD(net.parameters(), lr=0.1)  # torch now has hooks around both classes' steps
        class Mine(torch.optim.SGD):
            def step(self, closure=None):
                return super().step(closure)
        optimizer = Mine(net.parameters(), lr=0.1)
        for step in range(5):
            optimizer.zero_grad()
            net(torch.ones(2)).sum().backward()
            optimizer.step()
    """)
    assert outcome.text.startswith("no problems in 5 steps")


def test_the_recorder_comes_back_after_a_step_that_raised():
    outcome = run_both("""
        table, net = nn.Embedding(3, 2, sparse=True), nn.Linear(2, 1)
        def train():
            table(torch.tensor([0])).sum().backward()
            try:
                torch.optim.Adam(table.parameters()).step()
            except RuntimeError:
                pass
            for step in range(2):
                (net(torch.rand(4, 2)) - torch.rand(4)).square().mean().backward()
        train()
    """)
    assert [finding.kind for finding in outcome.alarms] == ["silent-broadcast"]
    assert "step raised" in " ".join(outcome.report.unchecked)


@pytest.mark.parametrize(
    ("outer", "inner", "steps"), [("nets", "range(3)", 6), ("range(3)", "nets", 3)]
)
def test_steps_add_up_only_for_optimizers_that_follow_each_other(outer, inner, steps):
    outcome = run_both(f"""
        nets = [(net := nn.Linear(2, 1), torch.optim.SGD(net.parameters(), lr=0.1)) for _ in "ab"]
        for first in {outer}:
            for second in {inner}:
                net, optimizer = second if isinstance(first, int) else first
                optimizer.zero_grad()
                net(torch.ones(2)).sum().backward()
                optimizer.step()
    """)
    assert outcome.report.to_dict()["steps"] == steps


@pytest.mark.parametrize(("steps", "recorded"), [(100, 20), (1000, 21), (6000, 22)])
def test_a_long_loop_is_looked_in_on_ever_more_rarely(steps, recorded):
    """It returns near steps 160 and 5,200, and sees one whole pass each time."""
    outcome = run_both(f"""
        w = torch.zeros(1, requires_grad=True)
        for step in range({steps}):
            (w - 1).square().sum().backward()
            with torch.no_grad():
                w -= 1e-4 * w.grad
                w.grad = None
    """)
    assert f"{recorded} of {steps:,} backward passes were recorded in full" in outcome.text


@pytest.mark.parametrize(
    "backward", ["loss.sum().backward()", "loss.backward(torch.ones(2))", "loss[:1].backward()"]
)
def test_steps_that_are_not_recorded_are_all_counted(backward):
    outcome = run_both(f"""
        w = torch.zeros(2, requires_grad=True)
        optimizer = torch.optim.SGD([w], lr=0.01)
        for step in range(120):
            optimizer.zero_grad()
            loss = (w - 1).square()
            {backward}
            optimizer.step()
    """)
    assert outcome.report.to_dict()["steps"] == 120
    assert "20 of 120 backward passes" in outcome.text
