"""Files and Python objects to a validated `Dataset`, in NumPy and SciPy."""
