"""The command's entry point, for `dynmsg` and for `python -m dynmsg`."""

import gc


def main() -> None:
    # Imports and large edits make many objects and no cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)
    from dynmsg import _cli

    try:
        _cli.main()
    finally:
        gc.freeze()  # Nor is there a need for one at exit.


if __name__ == "__main__":
    main()
