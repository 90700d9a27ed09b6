"""Tell, with no labels, whether new rows are like those that a model was trained on."""
