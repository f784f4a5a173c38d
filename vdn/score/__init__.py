"""Poses to probabilities: support -> context -> evidence -> weights for each alone; then neighbours -> compete."""
