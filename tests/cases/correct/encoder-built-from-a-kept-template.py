import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(0)
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.emb = nn.Embedding(30, 16)
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        self.enc = nn.TransformerEncoder(self.layer, 2)
        self.fc = nn.Linear(16, 2)
    def forward(self, x):
        pad = x == 0
        return self.fc(self.enc(self.emb(x), src_key_padding_mask=pad)[:, 0])
def main():
    m = Model(); opt = torch.optim.AdamW(m.parameters())
    x, y = torch.randint(1, 30, (16, 7)), torch.randint(2, (16,)); x[:8, 5:] = 0
    for it in range(6):
        opt.zero_grad(); F.cross_entropy(m(x), y).backward(); opt.step()

if __name__ == "__main__":
    main()
