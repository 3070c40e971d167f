"""`count`: from a table's labels and texts to each class's share, overall and in each group.

`tables` reads the rows, `sample` finds the random checks, and `answers` runs the model. `counting`
takes these steps in turn. `result` holds what they give, and `wording` says it in sentences.
"""
