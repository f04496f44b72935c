from .launch import become_like_a_job, collect_garbage_rarely


def main() -> None:
    become_like_a_job()  # `verify` computes runs in this process, and `publish` fits and draws.
    collect_garbage_rarely()
    from . import cli

    cli.main()


if __name__ == "__main__":
    main()
