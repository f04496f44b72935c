"""Shows an exception in frozen code at the user's own line."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import UserCodeError
from .loading import ORIGIN


def users_line(error: BaseException) -> str | None:
    """The last line of frozen code that an exception came through, and the exception. The text is the frozen one."""
    places = [(frame.f_globals.get(ORIGIN), frame, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    for origin, frame, line in reversed(places):
        if origin and frame.f_code.co_filename == origin.source.file:
            message = re.sub(r"symlab_frozen_\d+\.", "", " ".join(str(error).split()))
            what = ": ".join(filter(None, [type(error).__name__, message]))
            text = origin.source.text.split("\n")[line - 1].strip()
            return f"{origin.source.file}, line {line}, in `{text}`: {what}"
    return None


@contextmanager
def blamed_on_user() -> Iterator[None]:
    """Turn an exception that came through frozen code into a `UserCodeError`. Any other passes as it is."""
    try:
        yield
    except UserCodeError:
        raise
    except (Exception, SystemExit) as error:
        if message := users_line(error):
            raise UserCodeError(message) from error
        raise
