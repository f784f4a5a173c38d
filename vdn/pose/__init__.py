"""Poses: the rigid transform, first poses from matches, least squares, completion and refinement."""
