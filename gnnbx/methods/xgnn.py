"""XGNN (Yuan et al., 2020): a policy grows a graph edge by edge, and learns from the model by REINFORCE."""

import numpy as np
import torch
from torch import Tensor, nn

from gnnbx._util import private_rng
from gnnbx.graphs.batch import GraphBatch
from gnnbx.graphs.rules import Limits
from gnnbx.model.classifier import Classifier
from gnnbx.search.collect import Stage
from gnnbx.search.descent import real_logits
from gnnbx.search.goals import Confident
from gnnbx.search.runs import Runs

EPISODES = 8  # played side by side
STEPS = 24  # in an episode
ROLLOUTS, ROLLOUT_STEPS, ROLLOUT_WEIGHT = 10, 4, 1.0
PENALTY = -1.0  # for breaking a rule
CANDIDATES = 32  # node types offered; with more, each round offers a random choice of them


class Policy(nn.Module):
    """A GCN over the graph and one candidate node of each type, with a head for each choice."""

    def __init__(self, node_types: int, edge_types: int) -> None:
        super().__init__()
        # Candidates have embeddings of their own. If they shared them, the penalty for a repeated edge to a
        # node would teach the policy to shun new nodes of that type.
        self.node_types, self.embed = node_types, nn.Embedding(2 * node_types, 8)
        self.convs = nn.ModuleList(nn.Linear(a, b) for a, b in ((8, 16), (16, 24), (24, 32)))
        self.start = nn.Sequential(nn.Linear(32, 16), nn.ReLU6(), nn.Linear(16, 1))
        self.end = nn.Sequential(nn.Linear(64, 24), nn.ReLU6(), nn.Linear(24, 1))
        self.bond = nn.Linear(64, edge_types)  # beyond the paper, which has no edge labels

    def forward(
        self, graphs: GraphBatch, offered: np.ndarray, generator: torch.Generator
    ) -> tuple[np.ndarray, Tensor]:
        """Sample actions [3, B] (start, end, edge type) and their log-probability [B].

        An end of N + t is the candidate ``offered[t]``.
        """
        count, every = len(graphs), torch.arange(len(graphs))
        present = torch.from_numpy(graphs.mask)
        present[:, 0] = True  # the first node has no edge yet
        adjacency = nn.functional.pad(
            torch.from_numpy(graphs.edges > 0).float(), (0, len(offered), 0, len(offered))
        )
        adjacency += torch.eye(adjacency.size(1))
        scale = adjacency.sum(-1).rsqrt()
        spread = adjacency * scale[:, :, None] * scale[:, None, :]
        h = self.embed(
            torch.from_numpy(np.hstack([graphs.labels, np.tile(offered + self.node_types, (count, 1))]))
        )
        for conv in self.convs:
            h = nn.functional.relu6(conv(spread @ h))

        def choose(scores: Tensor) -> tuple[Tensor, Tensor]:
            log_p = scores.log_softmax(1)
            choice = torch.multinomial(log_p.exp(), 1, generator=generator)[:, 0]
            return choice, log_p[every, choice]

        start, log_start = choose(self.start(h[:, : graphs.slots])[..., 0].masked_fill(~present, -torch.inf))
        both = torch.cat([h, h[every, start][:, None].expand_as(h)], -1)
        allowed = nn.functional.pad(present, (0, len(offered)), value=True)
        allowed[every, start] = False
        end, log_end = choose(self.end(both)[..., 0].masked_fill(~allowed, -torch.inf))
        bond, log_bond = choose(self.bond(both[every, end]))
        return torch.stack([start, end, bond]).numpy(), log_start + log_end + log_bond


def act(
    graphs: GraphBatch, action: np.ndarray, offered: np.ndarray, limits: Limits
) -> tuple[GraphBatch, np.ndarray]:
    """The graphs after each action, and which were legal. An illegal action changes nothing."""
    start, end, bond = action
    every, size, is_new = np.arange(len(graphs)), np.maximum(graphs.mask.sum(1), 1), end >= graphs.slots
    target = np.where(is_new, np.minimum(size, graphs.slots - 1), end)
    legal = np.where(is_new, size < graphs.slots, graphs.edges[every, start, target] == 0)
    grown = graphs.copy()
    grown.set_edges(every, start, target, bond + 1)
    grown.labels[is_new, target[is_new]] = offered[end[is_new] - graphs.slots]
    legal[legal] = limits.allow(grown[legal], connected=True)
    grown[~legal] = graphs[~legal]
    return grown, legal


def xgnn_stage(clf: Classifier, goal: Confident, limits: Limits, rng: np.random.Generator) -> Stage:
    """One policy, which goes on learning from round to round. Each episode offers its best graph."""
    space, cls, seed = limits.space, int(goal.classes), int(rng.integers(2**62))
    generator = torch.Generator().manual_seed(seed)
    with private_rng(seed):
        policy = Policy(space.node_types, space.edge_types)
    optimiser = torch.optim.Adam(policy.parameters(), lr=0.01)

    @torch.no_grad()
    def rollouts(graphs: GraphBatch, offered: np.ndarray) -> np.ndarray:
        """[B]: the mean class probability a few more steps on."""
        ahead = graphs[np.arange(len(graphs)).repeat(ROLLOUTS)]
        for _ in range(ROLLOUT_STEPS):
            ahead = act(ahead, policy(ahead, offered, generator)[0], offered, limits)[0]
        return real_logits(clf._engine, ahead, limits).softmax(1)[:, cls].view(-1, ROLLOUTS).mean(1).numpy()

    @torch.enable_grad()
    def launch(count: int) -> Runs:
        offered, slots = rng.permutation(space.node_types)[:CANDIDATES], limits.max_nodes
        graphs = GraphBatch(np.zeros((count, slots, slots), np.uint8), rng.choice(offered, (count, slots)))
        runs = Runs(graphs.copy(), np.full(count, np.inf), np.zeros(count, int))
        standing, best, chance = np.full(count, -np.inf), np.full(count, -np.inf), 1 / clf.num_classes
        for step in range(1, STEPS + 1):
            action, log_p = policy(graphs, offered, generator)
            grown, legal = act(graphs, action, offered, limits)
            logits = real_logits(clf._engine, grown, limits)
            score = logits.log_softmax(1)[:, cls].numpy()
            reward = np.exp(score) - chance + ROLLOUT_WEIGHT * (rollouts(grown, offered) - chance)
            reward = np.where(legal, reward, PENALTY - (1 + ROLLOUT_WEIGHT) * chance)
            # The baseline is the reward that the graph already had. A full graph teaches nothing: every
            # new node is illegal there, however good.
            gain = reward - np.where(np.isfinite(standing), standing, reward.mean())
            room = graphs.mask.sum(1) < slots
            advantage = torch.from_numpy((gain - gain[room].sum() / max(1, room.sum())) * room)
            optimiser.zero_grad()
            (-advantage * log_p).mean().backward()
            optimiser.step()

            # The paper undoes every step with a negative reward. We keep one that at least improves on the
            # last, or a class that no tiny graph belongs to could never be reached.
            keep = legal & ((reward >= 0) | (reward > standing))
            graphs[keep], standing[keep] = grown[keep], reward[keep]
            record = keep & (score > best)
            runs.graphs[record], best[record], runs.steps[record] = grown[record], score[record], step
            runs.distance[record] = goal.distance(logits).numpy()[record]
        order = np.argsort(-best, kind="stable")
        return Runs(runs.graphs[order], runs.distance[order], runs.steps[order])

    return Stage("xgnn", launch, EPISODES, 12 * EPISODES, EPISODES, runs_a_graph=8)
