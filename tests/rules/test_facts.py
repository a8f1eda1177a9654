"""A report says what ran, and no more."""

import pytest
from programs import run

MODEL = "net, x, y = nn.Linear(3, 1), torch.randn(8, 3), torch.randn(8, 1)\n"


def test_an_input_that_requires_grad_is_no_parameter():
    outcome = run(f"""{MODEL}x.requires_grad_()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(3):
    opt.zero_grad()
    F.mse_loss(net(x), y).backward()
    opt.step()""")
    assert [row.name for row in outcome.report.updates] == ["net.weight", "net.bias"]


def test_a_parameter_that_never_changes_is_named_with_its_reason():
    outcome = run(f"""{MODEL}opt = torch.optim.SGD([net.weight], lr=0.1)
for _ in range(3):
    net.zero_grad()
    F.mse_loss(net(x), y).backward()
    opt.step()""")
    (row,) = (row for row in outcome.report.updates if row.how == "unchanged")
    assert (row.name, "optimizer" in row.reason) == ("net.bias", True)
    assert row.reason in outcome.text
    assert not outcome.text.startswith("no problems")


@pytest.mark.parametrize(("dimension", "kinds"), [(0, ["batch-mixing"]), (1, [])])
def test_mixing_is_tested_in_a_model_that_is_too_large_to_copy(dimension, kinds):
    outcome = run(f"""
        wide, last, x = nn.Linear(512, 1536), nn.Linear(1536, 4), torch.randn(16, 512)
        F.cross_entropy(last(wide(x).softmax({dimension})), torch.arange(16) % 4).backward()
    """)
    assert [finding.kind for finding in outcome.alarms] == kinds


def test_two_unrelated_layers_that_start_at_zero_are_no_copies():
    outcome = run("""
        a, b, x = nn.Linear(3, 1), nn.Linear(3, 1), torch.randn(8, 3)
        for p in (*a.parameters(), *b.parameters()):
            nn.init.zeros_(p)
        # %%
        opt = torch.optim.SGD([*a.parameters(), *b.parameters()], lr=0.1)
        for _ in range(4):
            opt.zero_grad()
            (F.mse_loss(a(x), x[:, :1]) + F.mse_loss(b(x), x[:, 1:2])).backward()
            opt.step()
    """)
    assert outcome.error is None
    assert outcome.report.to_dict()["drift"] is None


def test_a_list_given_to_a_layer_is_no_shape_mismatch():
    (finding,) = run("nn.Linear(2, 1)([1.0, 2.0])").alarms
    assert (finding.kind, "`list`" in finding.help) == ("torch-error", True)


def test_the_caveat_on_compiled_code_does_not_outlast_its_cell():
    outcome = run(f"""{MODEL}torch.compile(net, backend="eager")(x)
# %%
F.mse_loss(net(x), y).backward()""")
    assert outcome.error is None
    assert "compile" not in outcome.text


def test_a_function_that_counts_its_calls_is_not_called_straight_through():
    outcome = run("""
        class Cube(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, calls):
                calls += 1
                return x**3
            @staticmethod
            def backward(ctx, grad):
                return grad, None
        Cube.apply(torch.randn(5, requires_grad=True), torch.zeros(1)).square().sum().backward()
    """)
    assert [finding.kind for finding in outcome.alarms] == ["wrong-backward"]


def test_a_nan_loss_is_not_said_to_reach_gradients_that_are_zero():
    (finding,) = run("""
        net = nn.Linear(3, 2)
        net(torch.randn(4, 3))[torch.zeros(4, dtype=torch.bool)].mean().backward()
    """).alarms
    assert finding.kind == "non-finite-gradient"
    assert "gradient" not in str((finding.message, [each.message for each in finding.related]))


@pytest.mark.parametrize("is_labelled", [False, True])
def test_a_step_in_evaluation_leaks_only_if_its_loss_uses_the_labels(is_labelled):
    entropy = "-(scores.softmax(1) * scores.log_softmax(1)).sum(1).mean()"
    outcome = run(f"""
        net, x, y = nn.Linear(3, 2), torch.randn(32, 3), torch.randint(2, (32,))
        opt = torch.optim.SGD(net.parameters(), 0.1)
        net.eval()
        for inputs, labels in zip(x.split(8), y.split(8)):
            scores = net(inputs)
            right = (scores.argmax(1) == labels.data).sum().item()
            loss = {"F.cross_entropy(scores, labels)" if is_labelled else entropy}
            opt.zero_grad()
            loss.backward()
            opt.step()
    """)
    assert [finding.kind for finding in outcome.alarms] == ["train-eval-leak"] * is_labelled


@pytest.mark.parametrize("cell_break", ["", "# %%"])
def test_a_constant_start_is_not_called_zero(cell_break):
    (finding,) = run(f"""
        net = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1))
        for layer in net[::2]:
            nn.init.constant_(layer.bias, -10.0)
        opt = torch.optim.SGD(net.parameters(), 0.1)
        {cell_break}
        for step in range(5):
            opt.zero_grad()
            net(torch.randn(8, 3)).square().mean().backward()
            opt.step()
    """).alarms
    assert "every input of `relu` lies where it is flat" in finding.message


def test_a_module_is_not_taken_for_the_tensor_that_its_function_converts():
    outcome = run(f"""import math
{MODEL}log_t = torch.zeros(1, requires_grad=True)
opt = torch.optim.SGD([*net.parameters(), log_t], lr=0.1)
for _ in range(3):
    opt.zero_grad()
    F.mse_loss(net(x) / math.exp(log_t), y).backward()
    opt.step()""")
    assert "turns `log_t` into plain numbers" in outcome.alarms[0].message


@pytest.mark.parametrize(
    ("gain", "kinds"),
    [("self.raw.exp()", []), ("nn.Parameter(torch.rand(1)).expand(4)", ["non-leaf-grad"])],
)
def test_an_attribute_of_an_earlier_cell_is_judged_by_the_leaves_behind_it(gain, kinds):
    outcome = run(f"""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.raw = nn.Parameter(torch.rand(4))
                self.gain = {gain}
            def forward(self, x):
                return x * self.gain + self.raw
        net = Net()
        optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
        # %%
        net(torch.rand(4, requires_grad=True)).square().sum().backward()
        optimizer.step()
    """)
    assert [finding.kind for finding in outcome.alarms] == kinds
