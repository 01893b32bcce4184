"""The graph classifier of the GNNBoundary paper."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import global_add_pool, global_mean_pool
from torch_geometric.nn.models import GCN as Layers


class GCN(nn.Module):
    """GCN layers, then sum and mean pooling side by side, a hidden layer and the logits.

    With `edge_types`, each type of edge has a learned positive weight, so that bonds can matter.
    The parameter names are those of the authors' checkpoints.
    """

    def __init__(self, features: int, width: int, layers: int, classes: int, edge_types: int = 0) -> None:
        super().__init__()
        self.sizes = {"features": features, "width": width, "layers": layers, "classes": classes,
                      "edge_types": edge_types}  # fmt: skip
        self.conv = Layers(features, width, layers, act=nn.LeakyReLU())
        self.lin = nn.Linear(2 * width, width)
        self.out = nn.Linear(width, classes)
        self.log_edge_weight = nn.Parameter(torch.zeros(edge_types)) if edge_types else None

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        batch: Tensor | None = None,
        edge_attr: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        """The ordinary sparse pass: x [nodes, F] to logits [graphs, C]."""
        return self.head(self.pool(x, edge_index, batch, edge_attr, edge_weight))

    def pool(
        self,
        x: Tensor,
        edge_index: Tensor,
        batch: Tensor | None = None,
        edge_attr: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        """The paper's φ: the pooled embedding [graphs, 2W]."""
        if self.log_edge_weight is not None and edge_attr is not None:
            by_type = edge_attr @ self.log_edge_weight.exp()
            edge_weight = by_type if edge_weight is None else edge_weight * by_type
        h = self.conv(x, edge_index, edge_weight=edge_weight)
        return torch.cat([global_add_pool(h, batch), global_mean_pool(h, batch)], -1)

    def head(self, pooled: Tensor) -> Tensor:
        """The paper's η: logits from the pooled embedding."""
        return self.out(self.lin(pooled).relu())

    def pool_dense(self, x: Tensor, weights: Tensor, mask: Tensor) -> Tensor:
        """`pool` on padded graphs, many times faster when they are small or dense.

        x [B, N, F], weights [B, N, N] with a zero diagonal, mask [B, N] to [B, 2W].
        """
        scale = (weights.sum(-1) + 1).rsqrt()
        loops = torch.eye(x.size(1), dtype=x.dtype, device=x.device)
        spread = (weights + loops) * scale[:, :, None] * scale[:, None, :]  # D^-1/2 (A + I) D^-1/2
        *early, last = self.conv.convs
        for conv in early:
            x = nn.functional.leaky_relu_(nn.functional.linear(spread @ x, conv.lin.weight, conv.bias))
        # The last layer is linear, so pool first and apply it once a graph rather than once a node.
        count = mask.sum(1, keepdim=True)
        total = ((mask[:, None, :] @ spread) @ x)[:, 0] @ last.lin.weight.T + count * last.bias
        return torch.cat([total, total / count.clamp(min=1)], -1)
