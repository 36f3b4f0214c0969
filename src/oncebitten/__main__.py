"""The `oncebitten` command."""

import sys


def main() -> None:
    # The hook must end in status 0 whatever it is given, so click never sees its arguments.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from oncebitten.hook import main as hook

        hook.main(sys.argv[2:])
        return
    from oncebitten.cli.main import run

    run()


if __name__ == "__main__":
    main()
