"""Files and frames to a data set."""
