"""What the running command was given and what it has said, which a report repeats."""

import sys
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from dagwright.data.names import printable


@dataclass
class Invocation:
    command: str
    warnings: list[str] = field(default_factory=list)

    def warn(self, message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in self.warnings:
            self.warnings.append(str(message))
            print(f"dagwright: warning: {printable(message)}", file=sys.stderr)


INVOCATION: ContextVar[Invocation] = ContextVar("invocation")
