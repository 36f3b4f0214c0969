"""The `oncebitten` command."""

import sys

from oncebitten.core.errors import NO_WINDOWS


def main() -> None:
    if sys.platform == "win32":
        sys.stderr.write(f"oncebitten: {NO_WINDOWS}\n")
        sys.exit(0 if sys.argv[1:2] == ["hook"] else 1)
    # The hook must end in status 0 whatever it is given, so click never sees its arguments.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from oncebitten.hook import main as hook

        hook.main(sys.argv[2:])
        return
    if sys.argv[1:2] in (["list"], ["query"], ["learn"]):
        _collect_seldom()
    from oncebitten.cli.main import run

    run()


def _collect_seldom() -> None:
    """Looking for garbage among what was imported, at exit too, is an eighth of a short run."""
    import atexit
    import gc

    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


if __name__ == "__main__":
    main()
