"""From labelled rows to a fitted model.

`fitting` takes a `job.Job` and hands it to one of the `methods`: `auto` is the default, and
`paper` holds AutoSeq and its baselines. `student` teaches a small model from a fitted one. What
they share stands beside them: the `search` for phrases, and `encoder_tuning`.
"""
