"""The sample model, a normalised transformer, and how it is trained and anchored."""

from __future__ import annotations

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu, normalize

from samples import colours

WIDTH, BLOCKS, HEADS, HIDDEN = 64, 4, 8, 256
HEAD_WIDTH = WIDTH // HEADS
POSITIONS = 4
RESIDUAL_STEP = 0.25
BATCH, PEAK_RATE, WARM_UP = 128, 0.01, 0.1
SOFT_MINIMUM_TEMPERATURE = 0.1


def _unit(vectors: Tensor) -> Tensor:
    return normalize(vectors, dim=-1)


def _directions(count: int) -> nn.Parameter:
    """Weights as unit rows in state space, so that one rule renormalises them all."""
    return nn.Parameter(_unit(torch.randn(count, WIDTH)))


def _rotary_angles() -> Tensor:
    rates = 10_000 ** (-torch.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH)
    return (torch.arange(POSITIONS)[:, None] * rates).repeat(1, 2)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query_key_value = _directions(3 * WIDTH)
        self.attention_out = _directions(WIDTH)
        self.mlp_in = _directions(HIDDEN)
        self.mlp_out = _directions(HIDDEN)
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(HEAD_WIDTH) / 2))
        self.angles = _rotary_angles()
        self.future = torch.full((POSITIONS, POSITIONS), -math.inf).triu(1)

    def forward(self, state: Tensor) -> Tensor:
        heads = (state @ self.query_key_value.T).unflatten(-1, (3, HEADS, HEAD_WIDTH))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        scores = self._rotate(_unit(query)) @ self._rotate(_unit(key)).mT
        weights = (scores * self.log_sharpness.exp() + self.future).softmax(-1)
        attended = (weights @ value).transpose(1, 2).flatten(2) @ self.attention_out
        state = _unit(state.lerp(_unit(attended), RESIDUAL_STEP))
        # Cosines of unit vectors are about 1/√width, where GELU is all but linear.
        hidden = gelu(state @ self.mlp_in.T * math.sqrt(WIDTH))
        return _unit(state.lerp(_unit(hidden @ self.mlp_out), RESIDUAL_STEP))

    def _rotate(self, vectors: Tensor) -> Tensor:
        front, back = vectors.chunk(2, dim=-1)
        return vectors * self.angles.cos() + torch.cat([-back, front], -1) * self.angles.sin()


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = _directions(colours.COLOURS + 2)
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(WIDTH) / 2))

    def forward(self, prompts: Tensor) -> tuple[Tensor, Tensor]:
        """Logits over colours at `=`, and the states: (slices, prompts, positions, width)."""
        states = [self.embedding[prompts]]
        for block in self.blocks:
            states.append(block(states[-1]))
        cosines = states[-1][:, -1] @ self.embedding[: colours.COLOURS].T
        return cosines * self.log_sharpness.exp(), torch.stack(states)

    def renormalise(self) -> None:
        with torch.no_grad():
            for weights in self.parameters():
                if weights.ndim == 2:
                    weights.copy_(_unit(weights))


def anchor_loss(states: Tensor, prompts: Tensor, progress: float) -> Tensor:
    """Pull red prompts onto coordinate 0, and push everything gently off it."""
    along = states[..., 0]
    nearest = -SOFT_MINIMUM_TEMPERATURE * ((along - 1) / SOFT_MINIMUM_TEMPERATURE).logsumexp(-1)
    weight = (torch.from_numpy(colours.REDNESS).float()[prompts[:, [0, 2]]] ** 8).sum(1)
    pull = (nearest.mean(0) * weight).sum() / weight.sum().clamp_min(1e-8)
    push_weight = 2.5 + (0.3 - 2.5) * min(1, progress / 0.9)
    fade = 1 - 0.9 * max(0, (progress - 0.9) / 0.1)
    return fade * (min(1, progress / WARM_UP) * pull + push_weight * along.square().mean())


def learning_rate(progress: float) -> float:
    if progress < WARM_UP:
        return PEAK_RATE * progress / WARM_UP
    return PEAK_RATE * (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2


def train(*, seed: int, anchor: float, steps: int) -> Iterator[tuple[int, Model]]:
    """Train one model, yielding it after each step. One thread keeps the result repeatable."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    model = Model()
    batches = torch.Generator().manual_seed(seed)
    prompts, answers, held_out = map(torch.from_numpy, colours.problems())
    prompts, answers = prompts[~held_out], answers[~held_out]
    optimiser = torch.optim.Adam(model.parameters(), betas=(0.9, 0.95))
    for step in range(1, steps + 1):
        optimiser.param_groups[0]["lr"] = learning_rate(step / steps)
        batch = torch.randint(len(prompts), (BATCH,), generator=batches)
        logits, states = model(prompts[batch])
        loss = cross_entropy(logits, answers[batch])
        if anchor:
            loss = loss + anchor * anchor_loss(states, prompts[batch], step / steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        model.renormalise()
        yield step, model
