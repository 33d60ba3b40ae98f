"""`python -m dynmsg`."""

from dynmsg._cli import main

if __name__ == "__main__":
    main()
