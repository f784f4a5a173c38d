"""Solids -> views -> view descriptions -> the network."""
