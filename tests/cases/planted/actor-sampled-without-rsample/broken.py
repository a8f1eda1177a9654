import copy
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.distributions as D

torch.manual_seed(0)
def mlp(i, o):
    return nn.Sequential(nn.Linear(i, 16), nn.ReLU(), nn.Linear(16, o))
class SAC:
    def __init__(self):
        self.pi, self.q1, self.q2 = mlp(3, 2), mlp(4, 1), mlp(4, 1)
        self.t1, self.t2 = copy.deepcopy(self.q1), copy.deepcopy(self.q2)
        self.log_alpha = torch.zeros(1, requires_grad=True)
        self.po, self.ao = torch.optim.Adam(self.pi.parameters()), torch.optim.Adam([self.log_alpha])
        self.qo = torch.optim.Adam([*self.q1.parameters(), *self.q2.parameters()])
    def sample(self, s):
        mu, ls = self.pi(s).chunk(2, -1)
        d = D.Normal(mu, ls.clamp(-20, 2).exp())
        u = d.sample()
        a = u.tanh()
        return torch.cat([s, a], 1), d.log_prob(u) - torch.log(1 - a ** 2 + 1e-6)
    def update(self, s, a, r, s2):
        alpha = self.log_alpha.exp().item()
        with torch.no_grad():
            sa, lp = self.sample(s2)
            y = r + 0.99 * (torch.min(self.t1(sa), self.t2(sa)) - alpha * lp)
        sa = torch.cat([s, a], 1)
        self.qo.zero_grad(); (F.mse_loss(self.q1(sa), y) + F.mse_loss(self.q2(sa), y)).backward(); self.qo.step()
        sa, lp = self.sample(s)
        self.po.zero_grad(); (alpha * lp - torch.min(self.q1(sa), self.q2(sa))).mean().backward(); self.po.step()
        self.ao.zero_grad(); (-self.log_alpha * (lp - 1).detach()).mean().backward(); self.ao.step()
        for q, t in ((self.q1, self.t1), (self.q2, self.t2)):
            for p, tp in zip(q.parameters(), t.parameters()):
                tp.data.copy_(0.005 * p.data + 0.995 * tp.data)
def main():
    agent = SAC()
    for _ in range(10):
        agent.update(torch.randn(16, 3), torch.rand(16, 1), torch.randn(16, 1), torch.randn(16, 3))

if __name__ == "__main__":
    main()
