# STOPGAP
from sortal.output.public import Comparison, Drift, Evaluation, Training

__all__ = ["Comparison", "Drift", "Evaluation", "Training"]
