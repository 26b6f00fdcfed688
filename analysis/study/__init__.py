"""Many runs' hidden states, read against control seeds."""
