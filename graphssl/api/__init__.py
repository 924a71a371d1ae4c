"""The public functions. Each checks its arguments and calls the parts below, and the terminal calls them too."""
