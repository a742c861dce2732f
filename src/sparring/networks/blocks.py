"""Residual blocks, each of which starts out close to doing nothing."""

from torch import Tensor, nn

QUIET = 0.005  # the deviation of a block's last weights
ABSENT = -1e4  # a logit that gets no weight at all


class Residual(nn.Sequential):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__(*layers)
        nn.init.normal_(layers[-1].get_parameter("weight"), std=QUIET)
        nn.init.zeros_(layers[-1].get_parameter("bias"))

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def dense_blocks(width: int, count: int) -> nn.Sequential:
    def half() -> list[nn.Module]:
        return [nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width)]

    return nn.Sequential(*(Residual(*half(), *half()) for _ in range(count)))


def plane_blocks(channels: int, count: int) -> nn.Sequential:
    def half() -> list[nn.Module]:
        return [nn.GroupNorm(1, channels), nn.ReLU(), nn.Conv2d(channels, channels, 3, padding=1)]

    return nn.Sequential(*(Residual(*half(), *half()) for _ in range(count)))


class Attention(nn.Module):
    """One layer of a transformer, over [batch, rows, width]. No row attends to one that is not `present`."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self._heads, self.norm = heads, nn.LayerNorm(width)
        self.ask, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.think = Residual(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )

    def forward(self, x: Tensor, present: Tensor) -> Tensor:
        query, key, value = self.ask(self.norm(x)).unflatten(2, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        # On a CPU, and with few rows, this is several times as quick as PyTorch's own attention.
        match = (query * query.shape[3] ** -0.5) @ key.mT + ABSENT * ~present[:, None, None]
        heard = match.softmax(3) @ value
        return self.think(x + self.mix(heard.transpose(1, 2).flatten(2)))
