"""`python -m linmc` is the `linmc` command."""

from linmc._cli import main

if __name__ == "__main__":
    main()
