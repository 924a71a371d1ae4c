"""The Python interface, composed of the parts below it. `graphssl.__all__` lists what is supported."""
