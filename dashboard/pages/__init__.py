"""The pages. Their callbacks only load, call and render."""
