"""What a search found, in the frames and units of its user: results, their reasons, and drawings of them."""
