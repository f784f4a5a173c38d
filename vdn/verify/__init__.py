"""Candidate -> pose -> evidence -> competition.

Poses here are (3, 4) arrays [R | t] of an object that is centred and one unit across, as in `Shapes`.
"""
