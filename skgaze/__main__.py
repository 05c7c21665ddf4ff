"""``python -m skgaze``."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="skgaze")
