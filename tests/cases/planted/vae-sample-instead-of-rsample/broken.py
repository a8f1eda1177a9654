import torch
from torch import nn
import torch.nn.functional as F

torch.manual_seed(0)

class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc = nn.Sequential(nn.Linear(12, 16), nn.ReLU())
        self.mu, self.logvar = nn.Linear(16, 2), nn.Linear(16, 2)
        self.dec = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 12))

    def forward(self, x):
        h = self.enc(x)
        mu, logvar = self.mu(h), self.logvar(h)
        z = torch.distributions.Normal(mu, (0.5 * logvar).exp()).sample()
        return self.dec(z), mu, logvar

x = (torch.rand(32, 12) > 0.5).float()
vae = VAE()
opt = torch.optim.Adam(vae.parameters(), 1e-2)
for step in range(30):
    recon, mu, logvar = vae(x)
    kl = -0.5 * torch.sum(1 + logvar - mu.pow(2) - logvar.exp())
    loss = F.binary_cross_entropy_with_logits(recon, x, reduction="sum") + kl
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
