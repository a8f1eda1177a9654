import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(0)
def main():
    emb, rnn, fc = nn.Embedding(15, 8), nn.LSTM(8, 16), nn.Linear(16, 15)
    model = nn.ModuleList([emb, rnn, fc]); data = torch.randint(15, (31, 4))
    for epoch in range(2):
        h = (torch.zeros(1, 4, 16), torch.zeros(1, 4, 16))
        for i in range(0, 30, 5):
            model.zero_grad()
            h = tuple(v.detach() for v in h)
            out, h = rnn(emb(data[i:i + 5]), h)
            loss = F.cross_entropy(fc(out).view(-1, 15), data[i + 1:i + 6].view(-1))
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.25)
            for p in model.parameters():
                p.data.add_(p.grad, alpha=-1.0)

if __name__ == "__main__":
    main()
