import copy, math
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.distributions as D
torch.manual_seed(0)
net = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 3)).eval()
x, y = torch.rand(5, 6), torch.randint(3, (5,))
adv = x.clone()
for i in range(5):
    adv.requires_grad = True
    loss = F.cross_entropy(net(adv), y)
    net.zero_grad()
    loss.backward()
    adv = adv + 0.02 * adv.grad.sign()
    adv = (x + (adv - x).clamp(-0.05, 0.05)).clamp(0, 1).detach()
