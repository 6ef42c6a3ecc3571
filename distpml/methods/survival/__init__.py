"""Methods for the time to an event."""
