import copy, math
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.distributions as D
torch.manual_seed(0)
def forward(x, ws):
    return F.linear(F.linear(x, ws[0], ws[1]).tanh(), ws[2], ws[3])
def main():
    net = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
    opt = torch.optim.Adam(net.parameters(), 1e-2)
    for it in range(5):
        opt.zero_grad()
        for task in range(2):
            x = torch.randn(10, 1); y = torch.sin(x + task)
            grads = torch.autograd.grad(F.mse_loss(forward(x[:5], list(net.parameters())), y[:5]), net.parameters(), create_graph=True)
            fast = []
            for p, g in zip(net.parameters(), grads):
                p = p - 0.1 * g
                fast.append(p)
            F.mse_loss(forward(x[5:], fast), y[5:]).backward()
        opt.step()
    candidate = []
    with torch.no_grad():
        for p in net.parameters():
            p = p - 0.1 * p.grad
            candidate.append(p)
        print("look-ahead loss", F.mse_loss(forward(x, candidate), y))
main()
