"""Each class's share of a table and of its groups, with intervals for the model's mistakes.

`parts` sums the rows that people labelled apart from those that a model answered. `checked`
corrects the model's by a random sample, which `strata` weighs. Without one, `calibrated` judges the
whole table by the held-out rows, and `gaps` its groups. `table` chooses among them, and `findings`
says what differs between the groups.
"""
