import copy, math
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.distributions as D
torch.manual_seed(0)
net = nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 5))
opt = torch.optim.SGD(net.parameters(), 0.05)
x = torch.randn(32, 5)
for step in range(10):
    h = net[:2](x)
    h = h + torch.normal(torch.zeros_like(h), 0.1 * h.std().item())
    h = h + D.Normal(0., 0.05 * h.abs().mean()).sample(h.shape)
    loss = F.mse_loss(net[2](h), x)
    opt.zero_grad()
    loss.backward()
    for p in net.parameters():
        p.grad += 1e-3 * torch.randn_like(p)
    opt.step()
