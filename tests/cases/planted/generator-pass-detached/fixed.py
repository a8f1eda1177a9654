import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(0)
G = nn.Sequential(nn.ConvTranspose2d(8, 8, 4, bias=False), nn.BatchNorm2d(8), nn.ReLU(True), nn.ConvTranspose2d(8, 1, 4, 2, 1), nn.Tanh())
Dn = nn.Sequential(nn.Conv2d(1, 8, 4, 2, 1), nn.LeakyReLU(0.2, True), nn.Conv2d(8, 1, 4), nn.Sigmoid())
og, od = torch.optim.Adam(G.parameters(), 2e-4), torch.optim.Adam(Dn.parameters(), 2e-4)
bce = nn.BCELoss()
for it in range(10):
    Dn.zero_grad()
    label = torch.full((8,), 1.0)
    real_loss = bce(Dn(torch.rand(8, 1, 8, 8)).view(-1), label); real_loss.backward()
    fake = G(torch.randn(8, 8, 1, 1))
    label.fill_(0)
    fake_loss = bce(Dn(fake.detach()).view(-1), label); fake_loss.backward()
    errD = real_loss + fake_loss
    od.step()
    G.zero_grad()
    label.fill_(1)
    errG = bce(Dn(fake).view(-1), label)
    errG.backward()
    og.step()
