"""Downloads, and the caches of parsed data."""
