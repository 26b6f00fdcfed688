"""Record the sample geometry exports: `python -m samples.record FOLDER`."""

from __future__ import annotations

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from torch import Tensor

import analysis
from samples import colours, recipe

STEPS, EVERY = 1500, 5
PROBES = 512
DRIFT_ITEMS, DRIFT_CHECKPOINTS = 64, (300, 750, 1500)
# Condition, λ and seeds, which carry on from the sample study's. The first also gives the drift.
CONDITIONS = [("control", 0.0, range(31, 35)), ("lam0.5", 0.5, range(35, 39))]
CHANNELS = ("red", "green", "blue")


def probes() -> dict[str, tuple[Tensor, Tensor]]:
    """Fixed prompts and answers for each evaluator, the same in every run."""
    prompts, answers, held_out = map(torch.from_numpy, colours.problems())
    order = torch.randperm(len(prompts), generator=torch.Generator().manual_seed(0))
    chosen = {"training": order[~held_out[order]], "held-out": order[held_out[order]]}
    return {name: (prompts[rows[:PROBES]], answers[rows[:PROBES]]) for name, rows in chosen.items()}


@torch.no_grad()
def evaluate(
    model: recipe.Model, prompts: Tensor, answers: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Per prompt: the last state at `=`, the colours' probabilities, and which channels are right.

    The last is (prompts, colours, 3), for each colour that could be given as the answer.
    """
    logits, states = model(prompts)
    grid = torch.from_numpy(colours.GRID)
    return states[-1, :, -1], logits.softmax(1), grid == grid[answers, None]


def record_step(recorder: analysis.Recorder, model: recipe.Model, sets: dict) -> None:
    states, right = {}, {}
    for name, problems in sets.items():
        states[name], chances, matches = evaluate(model, *problems)
        right[name] = matches[torch.arange(PROBES), chances.argmax(1)]
    exact = {name: channels.all(1).float().mean() for name, channels in right.items()}
    scores = dict(zip(CHANNELS, right["training"].float().mean(0), strict=True))
    recorder.record(states["training"], scores | {"exact": exact["training"]}, teachers=exact)


def record_drift(recorder: analysis.Recorder, model: recipe.Model, sets: dict) -> None:
    states, chances, matches = evaluate(model, *(part[:DRIFT_ITEMS] for part in sets["held-out"]))
    scores = dict(zip(CHANNELS, (chances[:, :, None] * matches).sum(1).T, strict=True))
    exact = (chances * matches.all(2)).sum(1)
    recorder.record_checkpoint(states, scores | {"exact": exact}, teachers={"held-out": exact})


def run(job: tuple[str, float, int, bool], folder: Path) -> None:
    condition, anchor, seed, drifts = job
    sets = probes()
    steps, drift = (
        analysis.Recorder(
            folder / f"{run_id}.geometry.json",
            run_id=run_id,
            condition=f"Colour mixing, λ = {anchor:g}",
            seed=seed,
            held_out="held-out",
        )
        for run_id in (f"{condition}-s{seed}", f"{condition}-s{seed}.drift")
    )
    for step, model in recipe.train(seed=seed, anchor=anchor, steps=STEPS):
        if step % EVERY == 0:
            record_step(steps, model, sets)
        if step in DRIFT_CHECKPOINTS:
            record_drift(drift, model, sets)
    for recorder in (steps, drift) if drifts else (steps,):
        print(recorder.save(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=1, help="runs to train at once")
    options = parser.parse_args()
    jobs = [(name, anchor, s, s == seeds[0]) for name, anchor, seeds in CONDITIONS for s in seeds]
    with ProcessPoolExecutor(options.jobs) as pool:
        list(pool.map(run, jobs, itertools.repeat(options.folder)))


if __name__ == "__main__":
    main()
