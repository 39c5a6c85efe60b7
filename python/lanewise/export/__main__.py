"""Prints the CMake options of a selective build that can run the given .pte files."""

import argparse

from lanewise.export import print_build_options


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lanewise.export", description=__doc__)
    parser.add_argument("programs", metavar="FILE.pte", nargs="+")
    try:
        print_build_options(*parser.parse_args().programs)
    except (ImportError, OSError, ValueError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
