"""What to do next with a model. Each follows "Next: "."""

from sortal.messages import Message, command, option, worded
from sortal.wording.figures import percent

HEED_THE_WARNING = "deal with the warning above, since the figures may not hold until you do."
LABEL_MORE = "label more rows. " + command("label", "sortal.Labeller") + " picks those that teach most."
SETTLE_FOR_LESS = "ask for a lower target, since more rows would add little."
CHECK_COLUMNS = "check that the right columns were read, since it does no better than guessing."
BALANCE = worded("the classes are unbalanced. If the rare ones matter, add {metric:macro-f1}.")
PREDICT = "label new rows with " + command("predict", "model.predict") + "."
TRY_AN_ENCODER = worded("short texts with few examples gain most from a pretrained encoder. Try {encoder:auto}.")
MEASURE_THE_CURVE = worded("see whether more labelled rows would help, with {learning_curve:True}.")
SAY_THE_ORDER = worded(" If these numbers are grades, add {order:numeric}, so that a near miss counts for less.")
AUDIT = "look for wrong labels with " + command("audit", "sortal.audit") + "."
ADD_A_COLUMN = (
    "look for a new column that tells the classes apart, since rows that look alike here have different labels."
)


def lower_target(positive: str | None) -> str:
    other = f" To find more {positive!r} rows, use " + option("min_recall") + " in its place."
    return "ask for a lower target." + ("" if positive is None else other)


def weigh_misses(missed: float, positive: str | None) -> str:
    cost = Message("cost={(truth, answer): v}", "--cost TRUTH ANSWER V", ("cost",))
    said = f"it misses {percent(missed)} of the {positive!r} rows. If a miss is worse than a false alarm, say so with "
    return said + cost + worded(" or {min_recall}.")
