import torch
from torch import nn
import torch.nn.functional as F

torch.manual_seed(0)

emb, gru, head = nn.Embedding(20, 8), nn.GRU(8, 16, batch_first=True), nn.Linear(16, 20)
params = [*emb.parameters(), *gru.parameters(), *head.parameters()]
opt = torch.optim.Adam(params, 1e-2)
text = torch.randint(20, (4, 61))
h = torch.zeros(1, 4, 16)
for i in range(0, 60, 10):
    x, y = text[:, i:i + 10], text[:, i + 1:i + 11]
    h = h.detach()
    out, h = gru(emb(x), h)
    loss = F.cross_entropy(head(out).transpose(1, 2), y)
    opt.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(params, 1.0)
    opt.step()
print(loss.item())
