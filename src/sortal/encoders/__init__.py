"""Pretrained sentence encoders of the BERT family: fetched, read as plain arrays, and run on the CPU."""
