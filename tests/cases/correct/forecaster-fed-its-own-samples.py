import torch
from torch import nn
import torch.nn.functional as F
from torch.distributions import Normal

cell, head = nn.GRUCell(1, 8), nn.Linear(8, 2)
optimizer = torch.optim.Adam([*cell.parameters(), *head.parameters()], 1e-2)
series = torch.randn(6, 4, 1)
for step in range(4):
    h, last, loss = torch.zeros(4, 8), series[0], 0
    for target in series[1:]:
        h = cell(last, h)
        mean, spread = head(h).chunk(2, 1)
        forecast = Normal(mean, F.softplus(spread))
        loss = loss - forecast.log_prob(target).mean()
        last = forecast.sample()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
