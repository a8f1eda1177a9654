import torch
from torch import nn
import torch.nn.functional as F
from torch.distributions import Normal

actor, critic = nn.Linear(3, 1), nn.Linear(4, 1)
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], 1e-2)
for step in range(4):
    state = torch.randn(8, 3)
    mean = actor(state)
    action = Normal(mean, 0.5).sample()
    reward = -(action - state[:, :1]).square()
    value = critic(torch.cat([state, action], 1))
    likelihood = -(action - mean).square() / 0.5
    loss = F.mse_loss(value, reward) - (likelihood * value.detach()).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
