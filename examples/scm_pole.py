"""`polebench.scm` in a plain training loop: learn tan x across its pole at π/2."""

import torch
from torch import nn

from polebench import scm

torch.manual_seed(0)
x = torch.linspace(0.5, 2.5, 512).unsqueeze(1)
target = scm.lift(torch.tan(x))

model = nn.Sequential(nn.Linear(1, 32), nn.SiLU(), scm.PairHead(32, 1))
optimizer = torch.optim.Adam(model.parameters(), lr=0.02, betas=(0.9, 0.99))
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 3000)
for _ in range(3000):
    optimizer.zero_grad()
    scm.fit_loss(model(x - 1.5), target).mean().backward()
    optimizer.step()
    schedule.step()

probe = torch.tensor([[1.0], [1.5], [torch.pi / 2], [1.65]])
decoded = scm.strict_decode(model(probe - 1.5), tau_infer=5e-3, tau_train=2e-2)
for at, value, valid in zip(probe, decoded.value, decoded.valid, strict=True):
    print(f"tan {at.item():.3f} =", f"{value.item():.2f}" if valid else "bottom")
