"""The command line, with a module for each command. It is the only part that prints."""
