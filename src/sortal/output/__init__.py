"""Writing files: what may be replaced, who may read it, and the formats."""
