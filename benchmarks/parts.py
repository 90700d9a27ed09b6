"""Run the parts of a benchmark that the command line names, or else all."""

import argparse
import warnings
from collections.abc import Callable


def run_parts(*parts: Callable[[], None]) -> None:
    by_name, parser = {part.__name__: part for part in parts}, argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help="of " + ", ".join(by_name))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().parts or by_name:
        by_name[name]()
