import io
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(0)
def build():
    m = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))
    return m, torch.optim.Adam(m.parameters(), 1e-2)
def train(m, opt, x, y):
    for _ in range(3):
        opt.zero_grad()
        loss = F.mse_loss(m(x), y)
        loss.backward()
        opt.step()
    return loss
def main():
    x, y = torch.randn(20, 4), torch.randn(20, 1)
    model, opt = build()
    loss = train(model, opt, x, y)
    buf = io.BytesIO()
    torch.save({"model": model.state_dict(), "opt": opt.state_dict(), "loss": loss}, buf)
    buf.seek(0)
    ck = torch.load(buf)
    model, _ = build()
    model.load_state_dict(ck["model"])
    opt.load_state_dict(ck["opt"])
    train(model, opt, x, y)

if __name__ == "__main__":
    main()
