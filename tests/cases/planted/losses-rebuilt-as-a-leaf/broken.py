import torch
from torch import nn
import torch.nn.functional as F

torch.manual_seed(0)

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(5, 8)
        self.heads = nn.ModuleList([nn.Linear(8, 1) for _ in range(3)])

    def forward(self, x):
        h = self.body(x).relu()
        return [head(h) for head in self.heads]

net = Net()
x, ys = torch.randn(20, 5), torch.randn(3, 20, 1)
opt = torch.optim.Adam(net.parameters(), 1e-2)
for step in range(20):
    losses = [F.mse_loss(o, y) for o, y in zip(net(x), ys)]
    loss = torch.tensor(losses, requires_grad=True).sum()
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
