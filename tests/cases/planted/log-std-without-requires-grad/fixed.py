import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.distributions as D

torch.manual_seed(0)
def main():
    actor, critic = nn.Linear(4, 2), nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 1))
    log_std = nn.Parameter(torch.zeros(2))
    opt = torch.optim.Adam([*actor.parameters(), *critic.parameters(), log_std], 3e-3)
    for it in range(3):
        obs = torch.randn(32, 4)
        with torch.no_grad():
            d = D.Normal(actor(obs), log_std.exp()); act = d.sample()
            old = d.log_prob(act).sum(-1)
            ret = -(act - obs[:, :2]).pow(2).sum(-1)
            adv = ret - critic(obs).squeeze(-1)
        adv = (adv - adv.mean()) / (adv.std() + 1e-8)
        for ep in range(3):
            for i in torch.randperm(32).split(16):
                d = D.Normal(actor(obs[i]), log_std.exp())
                ratio = (d.log_prob(act[i]).sum(-1) - old[i]).exp()
                pg = -torch.min(ratio * adv[i], ratio.clamp(0.8, 1.2) * adv[i]).mean()
                vl = (critic(obs[i]).squeeze(-1) - ret[i]).pow(2).mean()
                opt.zero_grad()
                (pg + 0.5 * vl - 0.01 * d.entropy().mean()).backward()
                opt.step()

if __name__ == "__main__":
    main()
