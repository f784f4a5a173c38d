"""Plumbing that knows nothing of pictures or models: files, progress, threads and least squares."""
