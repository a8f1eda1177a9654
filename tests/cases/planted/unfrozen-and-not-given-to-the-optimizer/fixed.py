import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
def run_epoch(model, loader, opt=None):
    training = opt is not None
    model.train(training)
    total = 0.0
    for x, y in loader:
        with torch.set_grad_enabled(training):
            loss = F.cross_entropy(model(x), y)
        if training:
            opt.zero_grad()
            loss.backward()
            opt.step()
        total += loss.item() * len(x)
    return total / len(loader.dataset)
def main():
    loader = DataLoader(TensorDataset(torch.randn(48, 3, 8, 8), torch.randint(4, (48,))), 16, shuffle=True)
    backbone = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    model = nn.Sequential(backbone, nn.Linear(8, 4))
    for p in backbone.parameters():
        p.requires_grad = False
    opt = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 1e-2)
    for epoch in range(4):
        if epoch == 1:
            backbone.requires_grad_(True)
            opt.add_param_group({"params": backbone.parameters(), "lr": 1e-4})
        print(run_epoch(model, loader, opt), run_epoch(model, loader))

if __name__ == "__main__":
    main()
