import copy, math
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.distributions as D
torch.manual_seed(0)
class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(5, 3)
        self.log_t = nn.Parameter(torch.zeros(()))
    def forward(self, x):
        return self.fc(x) / math.exp(self.log_t)
m = Scaled()
opt = torch.optim.Adam(m.parameters(), 1e-2)
x, y = torch.randn(20, 5), torch.randint(3, (20,))
for i in range(8):
    opt.zero_grad()
    F.cross_entropy(m(x), y).backward()
    opt.step()
