import torch
from torch import nn
import torch.nn.functional as F
from torch.distributions import Normal

encoder, decoder = nn.Linear(6, 4), nn.Linear(2, 6)
optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], 1e-2)
x = torch.rand(8, 6)
for step in range(4):
    mean, log_std = encoder(x).chunk(2, 1)
    posterior = Normal(mean, log_std.exp())
    z = posterior.sample()
    error = (decoder(z) - x).square().sum(1)
    loss = (error + error.detach() * posterior.log_prob(z).sum(1)).mean() + mean.square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
