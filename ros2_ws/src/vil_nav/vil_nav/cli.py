"""The `vil-nav` command. A subcommand is a module with a typed `main(...) -> dict`."""

import importlib
import inspect
import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.metadata import version
from typing import Annotated, Any

import typer
import yaml

from vil_nav.blas_threads import limit_blas_threads
from vil_nav.errors import ConfigError, VilNavError, is_disk_full
from vil_nav.extras import missing_extra_as_error

# Name: (module, summary). Modules load on use, so that a robot needs no simulator and no torch.
COMMANDS = {
    "demo": ("vil_sim.commands.demo", "Drive a simulated robot over ROS 2 and write a video."),
    "eval": ("vil_sim.commands.evaluate", "Score a model on closed-loop episodes."),
    "report": ("vil_sim.commands.report", "Compare evaluations on one HTML page."),
    "plan": ("vil_sim.commands.plan", "Draw a scan from above, to write routes in it."),
    "decide": ("vil_nav.commands.decide", "Make one decision on a 360 degree image."),
    "locate": ("vil_nav.commands.locate", "Find named objects or rooms in an image."),
    "doctor": ("vil_nav.commands.doctor", "Check the model and a live robot."),
    "calibrate": ("vil_nav.commands.calibrate", "Estimate the camera's pose from the floor."),
    "replay": ("vil_nav.commands.replay", "Run a recording through the navigator again."),
    "hazards": ("vil_sim.commands.hazards", "Drive a simulated robot at stairs and other hazards."),
    "fetch": ("vil_nav.commands.fetch", "Prepare the model for a robot with no network."),
    "train": ("vil_train.commands.train", "Train a model from a recipe."),
    "export": ("vil_train.commands.export", "Write a checkpoint as a model bundle."),
    "import": (
        "vil_train.commands.import_checkpoint",
        "Convert published weights to a model bundle.",
    ),
    "bench": ("vil_train.commands.bench", "Benchmark the model against its baselines."),
}
_JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]


def main(arguments: list[str] | None = None) -> None:
    """Run a subcommand, and exit with 1 if it raises or reports `success: false`."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For locales that are not UTF-8.
    try:
        with missing_extra_as_error():
            if arguments and arguments[0] in COMMANDS:
                _build_subcommand_app(arguments[0])(
                    arguments[1:], prog_name=f"vil-nav {arguments[0]}"
                )
            else:
                _build_root_app()(arguments, prog_name="vil-nav")
    except (VilNavError, OSError) as error:
        message = _describe_error(error)
        print(f"Error: {message}", file=sys.stderr)
        if "--json" in arguments:
            print(json.dumps({"error": message}))
        sys.exit(1)


def _describe_error(error: VilNavError | OSError) -> str:
    if isinstance(error, OSError) and is_disk_full(error):
        target = error.filename2 or error.filename or "the output"
        return f"Cannot write {target}: {error.strerror}. Free disk space, or write elsewhere."
    return str(error)


@contextmanager
def _translate_resource_errors() -> Iterator[None]:
    """Typer would print a bare "Aborted!" for an EOFError, and a traceback for the others."""
    try:
        yield
    except EOFError as error:
        raise ConfigError(f"An input file is truncated: {error}.", "Copy it again.") from error
    except MemoryError as error:
        raise ConfigError("There is not enough memory.", "Give a smaller input.") from error
    except Exception as error:
        if isinstance(error, VilNavError | OSError) or not is_disk_full(error):
            raise
        raise ConfigError(f"A write failed: {error}.", "Free disk space.") from error


def _build_root_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)

    @app.callback(invoke_without_command=True)
    def handle_root_options(
        show_version: Annotated[bool, typer.Option("--version")] = False,
    ) -> None:
        """Vision-language navigation for ROS 2 robots. Every command takes --help and --json."""
        if show_version:
            print(version("vil-nav"))

    for name, (_, summary) in COMMANDS.items():
        app.command(name, help=summary)(lambda: None)
    return app


def _build_subcommand_app(name: str) -> typer.Typer:
    command_function: Callable[..., dict[str, Any]] = importlib.import_module(
        COMMANDS[name][0]
    ).main

    def run_command(as_json: bool, **options: Any) -> None:
        limit_blas_threads()
        with _redirect_stdout_to_stderr(), _translate_resource_errors():
            result = json.loads(json.dumps(command_function(**options), default=_to_json_value))
        if as_json:
            print(json.dumps(result))
        else:
            print(yaml.safe_dump(result, sort_keys=False, allow_unicode=True, width=1000), end="")
        if result.get("success") is False:
            raise typer.Exit(1)

    parameters = inspect.signature(command_function, eval_str=True).parameters.values()
    json_parameter = inspect.Parameter(
        "as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_JsonFlag
    )
    run_command.__signature__ = inspect.Signature([*parameters, json_parameter])  # type: ignore[attr-defined]
    run_command.__annotations__ = {
        parameter.name: parameter.annotation for parameter in (*parameters, json_parameter)
    }
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command(help=command_function.__doc__)(run_command)
    return app


@contextmanager
def _redirect_stdout_to_stderr() -> Iterator[None]:
    """Also redirect file descriptor 1, to which native libraries and child processes write."""
    sys.stdout.flush()
    saved_descriptor = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved_descriptor, 1)
        os.close(saved_descriptor)


def _to_json_value(value: Any) -> Any:
    """Convert a NumPy `value` to a number or a list, and any other, such as a path, to text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


if __name__ == "__main__":
    main()
