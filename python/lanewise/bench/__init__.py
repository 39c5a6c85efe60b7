"""The benchmark. Its command line is public; its modules are not."""
