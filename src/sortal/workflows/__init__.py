"""RawData jobs, from data to a result."""
