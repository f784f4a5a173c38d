"""Recursive indexing (section 4 of the network paper): primitive matches, then select, extend and evaluate."""
