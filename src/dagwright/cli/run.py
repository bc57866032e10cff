"""`dagwright run METHOD FILE`: each method as a command, with options from its signature."""

import inspect
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

from cyclopts import Parameter

from dagwright.io import read_table
from dagwright.methods import METHODS
from dagwright.methods.arguments import alternatives
from dagwright.result.output import StructureOutput

# Arguments whose form on the command line differs from their form in Python.
_TYPED_AS: dict[str, Any] = {"env": list[str] | None, "categorical": list[str] | None}


def _files(
    file: Annotated[Path, Parameter(help="The table: one column a variable, one row a sample.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="Save the result here, as JSON.")] = None,
    json: Annotated[bool, Parameter(help="Print the result as JSON.", negative=())] = False,
) -> None:
    """The parameters that every command has."""


def command_for(method: Callable[..., StructureOutput]) -> Callable[..., None]:
    def command(
        file: Path, /, *, out: Path | None = None, json: bool = False, **options: Any
    ) -> None:
        if out is not None and out.exists() and out.samefile(file):
            raise ValueError(f"--out would overwrite the input file {file}")
        if options.get("env") is not None and len(options["env"]) == 1:
            options["env"] = options["env"][0]
        result = method(read_table(file), **options)
        print(result.to_json() if json else result.summary(most_edges=None))
        if out is not None:
            result.save(out)

    file, *outputs = inspect.signature(_files).parameters.values()
    _, *parameters = inspect.signature(method).parameters.values()
    options = [_option(p) for p in parameters if p.name != "knowledge"]
    vars(command).update(
        __signature__=inspect.Signature([file, *options, *outputs]),
    )
    command.__annotations__ = {p.name: p.annotation for p in (file, *options, *outputs)}
    command.__doc__ = (inspect.getdoc(method) or "").split("\n\n")[0]
    return command


def _option(parameter: inspect.Parameter) -> inspect.Parameter:
    annotation, option = get_args(parameter.annotation)
    kinds = [kind for kind in alternatives(annotation) if get_origin(kind) is not Callable]
    simplest = kinds[0] | None if NoneType in kinds else kinds[0]
    described = Parameter(help=option.help, negative_iterable=())
    typed = Annotated[_TYPED_AS.get(parameter.name, simplest), described]  # type: ignore[valid-type]
    return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=typed)


def __getattr__(name: str) -> Callable[..., None]:
    if name not in METHODS:
        raise AttributeError(name)
    return command_for(getattr(import_module(METHODS[name]), name))
