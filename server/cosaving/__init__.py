"""Co-Saving: a coding agent that never passes its budget and gets cheaper with use."""
