"""The log: a JSON object to a line, on standard error. It holds no data and no keys."""

import logging
import os
import time
import traceback

import orjson

from rareweak.errors import StoppedError


def event(name: str, level: str = "info", **fields: object) -> None:
    """Write one line, in one call, so that the lines of threads and processes do not mix."""
    line = {"time": time.time(), "level": level, "event": name, **fields}
    os.write(2, orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))


def failure(name: str, error: BaseException, **fields: object) -> None:
    """Log where an unexpected error arose. Its message could quote data, and is left out."""
    frames = traceback.extract_tb(error.__traceback__)
    stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    event(name, "error", error=type(error).__name__, stack=stack, **fields)


class _Forward(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and isinstance(record.exc_info[1], StoppedError):
            return  # a chunk that a shutdown left in the queue
        event(record.name, record.levelname.lower(), message=record.getMessage())


def capture_libraries() -> None:
    """Send the warnings of other libraries here too."""
    logging.basicConfig(level=logging.WARNING, handlers=[_Forward()], force=True)
    logging.captureWarnings(True)
    logging.getLogger("dbos").addHandler(_Forward())  # or it adds a plain one of its own
