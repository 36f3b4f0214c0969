"""The `oncebitten` command."""


def main() -> None:
    from oncebitten.cli.main import run

    run()


if __name__ == "__main__":
    main()
