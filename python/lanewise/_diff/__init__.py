"""`python -m lanewise diff`. Read `command.py` first."""
