import torch
from torch import nn
import torch.nn.functional as F

torch.manual_seed(0)

model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 10))
for p in model[0].parameters():
    p.requires_grad = False
model[2] = nn.Linear(16, 3)
opt = torch.optim.SGD(model.parameters(), 0.1)
x, y = torch.randn(64, 8), torch.randint(3, (64,))
for epoch in range(4):
    for i, (xb, yb) in enumerate(zip(x.split(8), y.split(8))):
        loss = F.cross_entropy(model(xb), yb) / 4
        loss.backward()
        if (i + 1) % 4 == 0:
            opt.step()
            opt.zero_grad()
print(loss.item())
