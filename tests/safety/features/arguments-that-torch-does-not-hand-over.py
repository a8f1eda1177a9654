weighted = F.l1_loss(net(x), torch.zeros(5, 2), weight=torch.rand(5, 2))
weighted.backward()
product = torch.zeros(5, 5)
torch.chain_matmul(x, x.T, out=product)
