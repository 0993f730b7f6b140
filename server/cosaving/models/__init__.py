"""One interface to every model, and the door that all calls pass."""
