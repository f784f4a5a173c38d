"""What users call: the library, batches, BOP data sets, and questions about a pose or about 2D matches."""
