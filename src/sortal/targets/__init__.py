"""The kinds of target: what a row's labels are, and so how they are coded, calibrated, decided and scored."""
