class PlaylabError(Exception):
    """A fault that the user can fix. The message names the cause and the remedy, in a line or two."""


def missing_extra(what: str, extra: str) -> PlaylabError:
    return PlaylabError(
        f"{what} needs Playlab's extra `{extra}`. In Playlab's folder, run "
        f'`python3 scripts/start.py --extra {extra} --help` once, or `pip install ".[{extra}]"`.'
    )
