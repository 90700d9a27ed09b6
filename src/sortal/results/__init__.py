"""The values that training, evaluating, predicting and the other jobs give back."""
