"""The Seedband dashboard. Run it with `python -m dashboard`."""
