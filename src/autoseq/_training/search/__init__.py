"""The search for label sequences, here called phrases. Start at `phrases`."""
