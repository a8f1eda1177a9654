import copy
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(0)
online = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 8)); pred = nn.Linear(8, 8)
target = copy.deepcopy(online).requires_grad_(False)
opt = torch.optim.SGD([*online.parameters(), *pred.parameters()], 0.05)
for it in range(12):
    x = torch.randn(16, 8)
    loss = -F.cosine_similarity(pred(online(x + 0.1 * torch.randn_like(x))), target(x)).mean()
    opt.zero_grad(); loss.backward(); opt.step()
    for p, t in zip(online.parameters(), target.parameters()):
        t = 0.99 * t.data + 0.01 * p.data
