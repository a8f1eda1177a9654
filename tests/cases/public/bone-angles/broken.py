# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(63)
wanted = F.normalize(torch.randn(6, 3), dim=1)
wanted[0] = torch.tensor([0.0, 0.0, 1.0])

def angle_between(a, b):
    cos = (F.normalize(a, dim=1) * b).sum(1)
    return torch.acos(cos)

# %%
bones = nn.Parameter(torch.tensor([0.0, 0.0, 1.0]).repeat(6, 1))
opt = torch.optim.Adam([bones], lr=0.05)
for it in range(20):
    opt.zero_grad()
    error = angle_between(bones, wanted).mean()
    error.backward()
    opt.step()
print("mean angle", error.item())
