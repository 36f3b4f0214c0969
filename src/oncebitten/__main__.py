"""The `oncebitten` command."""

import sys

from oncebitten.errors import NO_WINDOWS


def main() -> None:
    if sys.platform == "win32":
        sys.stderr.write(f"oncebitten: {NO_WINDOWS}\n")
        sys.exit(0 if sys.argv[1:2] == ["hook"] else 1)
    # The hook must end in status 0 whatever it is given, so click never sees its arguments.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from oncebitten.hook import main as hook

        hook.main(sys.argv[2:])
        return
    from oncebitten.cli.main import run

    run()


if __name__ == "__main__":
    main()
