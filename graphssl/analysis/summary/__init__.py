"""The sections of what `inspect` prints."""
