"""How submit gives up, and how it warns."""

import sys

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2


class Refusal(Exception):
    """Ends the command with a message."""

    def __init__(self, message: str, code: int = EXIT_BAD_INPUT) -> None:
        super().__init__(message)
        self.code = code


def warn(message: str) -> None:
    print(f"rankbench: warning: {message}", file=sys.stderr)
