"""The benchmark behind `python -m lanewise.bench`. Its command line is public; its modules are not."""
