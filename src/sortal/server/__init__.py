"""Answer predictions over HTTP. It needs the `serve` extra."""
