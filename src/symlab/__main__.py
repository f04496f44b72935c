from .launch import become_like_a_job


def main() -> None:
    become_like_a_job()  # `verify` computes runs in this process, and `publish` fits and draws.
    from . import cli

    cli.main()


if __name__ == "__main__":
    main()
