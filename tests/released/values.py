"""The values that the released files were written from. They use no random generator."""

import numpy as np

STEPS = (100, 2000)
ITEMS = ("zebra", "é/λ", "10", "2", "=1+1", "a, b", "last item")
GROUP = "long run"
SITES = ("resid/post", ".", "50% λ")
# In their stored order, with each one's width and type.
SLICES = {"input": (3, np.float16), "b/10": (4, np.float32), "%2F": (2, np.float64)}
METADATA = {"accuracy": 0.75, "note": "naïve", "layers": [1, 2], "optimizer": {"lr": 0.001}}


def eighths(key, *shape):
    """Return multiples of 1/8 from 0 to 1, which every float type holds exactly."""
    count = np.arange(np.prod(shape), dtype=np.int64) + 31 * key
    return (count**3 % 1009 % 9 / 8).reshape(shape)


def run_states():
    """Return {step: {site: {slice: items × width}}}, with no two cells alike."""
    keys = iter(range(100))
    return {
        step: {
            site: {
                name: eighths(next(keys), len(ITEMS), width).astype(dtype)
                for name, (width, dtype) in SLICES.items()
            }
            for site in SITES
        }
        for step in STEPS
    }


def study_files():
    """Return {path: {key: array}} for a folder that only the released study.toml can explain.

    `resid` is slices × items × tokens × width.
    """
    runs = [(name, seed) for name in ("plain", "anchored 0.1") for seed in (1, 2)]
    return {
        f"{name}/try{seed}/states_500.npz": {
            "resid": eighths(key, 2, len(ITEMS), 4, 3),
            "unwanted": eighths(key, len(ITEMS), 3),
        }
        for key, (name, seed) in enumerate(runs)
    }


def step_rows():
    """Return 12 steps' states, and their scores. Recall has a gap at step 3 and a dip at step 8."""
    recall = np.full(12, 0.875)
    recall[[3, 8]] = np.nan, 0.5
    return eighths(1, 12, 4), {"accuracy": np.arange(12) / 16, "recall λ": recall}


def checkpoint_rows():
    """Return 3 checkpoints × 4 items of states, and their scores."""
    return eighths(2, 3, 4, 5), {"accuracy": eighths(3, 3, 4), "recall": eighths(4, 3, 4)}


def loose_files():
    """Return the arrays of a folder that needs an answer: items × tokens × width, in two parts."""
    return {
        f"{name}/seed{seed}/acts_shard{part}.npy": eighths(9 * n + 2 * seed + part, 6, 3, 4)
        for n, name in enumerate(("plain", "tuned"))
        for seed in range(3)
        for part in range(2)
    }


def log_text(seed):
    return "step,loss\n" + "".join(f"{step},{(8 - step + seed) / 8}\n" for step in range(4))
