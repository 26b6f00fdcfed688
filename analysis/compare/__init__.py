"""Two training runs, or two sets of seeds, read through five deltas."""
