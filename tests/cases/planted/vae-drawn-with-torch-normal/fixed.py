import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(0)
class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc, self.mu, self.lv = nn.Linear(16, 12), nn.Linear(12, 2), nn.Linear(12, 2)
        self.dec = nn.Sequential(nn.Linear(2, 16), nn.Sigmoid())
    def forward(self, x):
        h = F.relu(self.enc(x)); mu, lv = self.mu(h), self.lv(h)
        z = mu + torch.randn_like(mu) * (0.5 * lv).exp()
        return self.dec(z), mu, lv
def main():
    m = VAE(); opt = torch.optim.Adam(m.parameters()); data = torch.rand(64, 16)
    for epoch in range(4):
        beta = min(1.0, epoch / 2)
        for x in data.split(16):
            rec, mu, lv = m(x)
            loss = F.binary_cross_entropy(rec, x, reduction="sum") - beta * 0.5 * (1 + lv - mu ** 2 - lv.exp()).sum()
            opt.zero_grad(); loss.backward(); opt.step()

if __name__ == "__main__":
    main()
