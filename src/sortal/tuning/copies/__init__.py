"""Find the rows that are copies or near-copies of each other, in time near linear in the rows."""
