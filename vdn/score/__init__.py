"""Poses to probabilities.

Each alone: support, regions and context -> evidence -> weights. Then together: neighbours -> compete.
"""
