import torch
from torch import nn
import torch.nn.functional as F

torch.manual_seed(0)

class Attention(nn.Module):
    def __init__(self, d):
        super().__init__()
        self.q, self.k, self.v = nn.Linear(d, d), nn.Linear(d, d), nn.Linear(d, d)
        self.out = nn.Linear(d, 2)

    def forward(self, x, pad):
        scores = self.q(x) @ self.k(x).transpose(1, 2) / 8 ** 0.5
        scores = scores.masked_fill(pad[:, None, :], float("-inf"))
        weights = scores.softmax(dim=0)
        return self.out((weights @ self.v(x))[:, 0])

x, y = torch.randn(6, 5, 8), torch.randint(2, (6,))
pad = torch.arange(5)[None] >= torch.tensor([5, 3, 4, 2, 5, 1])[:, None]
model = Attention(8)
opt = torch.optim.AdamW(model.parameters(), 1e-2)
for step in range(15):
    opt.zero_grad()
    loss = F.cross_entropy(model(x, pad), y)
    loss.backward()
    opt.step()
print(loss.item())
