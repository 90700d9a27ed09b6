"""A made-up table of customers, for the demo."""

import csv

import numpy as np

from sortal.output.files import Output
from sortal.output.kinds import opening_with
from sortal.output.writing import text_output

CUSTOMERS = opening_with("table of the demo", rb"id,months,plan,fee,calls,region,left\r\n1,")
_ROWS = 2000


def write_customers(output: Output) -> int:
    """How many rows were written. New customers leave most, above all on a monthly plan or after many calls."""
    random = np.random.default_rng(0)
    months, calls = random.integers(1, 73, _ROWS), random.poisson(1.5, _ROWS)
    plan, region = random.choice(["monthly", "yearly"], _ROWS), random.choice(["north", "south", "west"], _ROWS)
    fee = random.uniform(20, 100, _ROWS).round(2)
    log_odds = 2.2 * (plan == "monthly") - 0.06 * months + 1.8 * (calls > 2) + 0.02 * fee - 2
    left = np.where(random.logistic(size=_ROWS) < log_odds, "yes", "no")
    columns = {"months": months, "plan": plan, "fee": fee, "calls": calls, "region": region, "left": left}
    with text_output(output) as stream:
        csv.writer(stream).writerows(
            [["id", *columns], *zip(range(1, _ROWS + 1), *(its.tolist() for its in columns.values()), strict=True)]
        )
    return _ROWS
