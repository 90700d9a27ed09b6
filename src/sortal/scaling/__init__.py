"""Training on rows that no one process holds: from shards on disk, or on a cluster's workers."""
