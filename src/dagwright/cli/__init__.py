"""The command line. Commands load on first use, so that `--help` costs neither Numba nor pandas."""

import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from cyclopts import App, CycloptsError

from dagwright.data.names import printable
from dagwright.methods import METHODS
from dagwright.version import __version__


def build_app() -> App:
    app = App(
        name="dagwright",
        help="Learn causal graphs from tables.",
        version=__version__,
        help_format="plaintext",
    )
    run = App(name="run", help="Run a named method on a file: dagwright run METHOD FILE.")
    for method in METHODS:
        run.command(f"dagwright.cli.run:{method}", name=method, help=f"Run {method} on a file.")
    app.command(run)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Bad input ends in one message on stderr and a non-zero status."""
    logger, handler = logging.getLogger("dagwright"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            build_app()(
                arguments, exit_on_error=False, print_error=False, result_action="return_none"
            )
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (CycloptsError, MemoryError, OSError, TypeError, ValueError) as error:
        print(f"dagwright: error: {printable(' '.join(str(error).splitlines()))}", file=sys.stderr)
        sys.exit(2)
    finally:
        logger.removeHandler(handler)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"dagwright: warning: {printable(message)}", file=sys.stderr)
