"""The machine: memory limits, memory-mapped arrays, atomic writes, signals, devices and compiler settings."""
