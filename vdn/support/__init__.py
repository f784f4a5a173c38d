"""Plumbing that knows nothing of pictures or models: files, progress and threads."""
