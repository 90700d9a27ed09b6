"""The command line: parse a call, hand it on, print."""
