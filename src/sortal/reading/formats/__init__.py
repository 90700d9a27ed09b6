"""One reader a file format, each turning a stream into chunks of raw rows."""
