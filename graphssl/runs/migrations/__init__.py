"""Everything that reads what an earlier release saved, so that the rest of the package knows one format."""
