"""A reader for each format. Each takes a file's bytes and returns a `Model`, or raises `Refusal`."""
