"""Options that several commands share, and their parsing."""

import importlib
import math
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heeler.core.errors import ConfigError

if TYPE_CHECKING:
    from heeler import Companion, Config, Detector

ConfigOption = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="Settings, as TOML.")]
DetectorOption = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A file from `heeler detector train`, or your own module:Class."),
]
ControllerOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A controller's name, or your own module:Class.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the scores as one JSON object.")]


def load_config(path: Path | None) -> "Config":
    import cv2

    from heeler.core.config import Config

    config = Config.load(path) if path else Config()
    cv2.setNumThreads(config.perception.threads)
    return config


def load_detector(name: str | None, config: "Config", **options: Any) -> "Detector":
    from heeler.perception.detector import SHIPPED_MODEL, OnnxDetector

    if name and _names_a_class(name):
        return _build(name, config, method="detect")
    return OnnxDetector(name or SHIPPED_MODEL, threads=config.perception.threads, **options)


def build_companion(config: "Config", controller: str | None, detector: "Detector") -> "Companion":
    from heeler.companion import Companion
    from heeler.control.catalogue import CONTROLLERS

    controller = controller or config.follow.controller
    if controller in CONTROLLERS:
        return Companion(config, controller=CONTROLLERS[controller](config), detector=detector)
    if _names_a_class(controller):
        return Companion(config, controller=_build(controller, config, method="command"), detector=detector)
    raise ConfigError(
        f"No controller called {controller!r}. Choose from: {', '.join(CONTROLLERS)}, module:Class."
    )


def parse_numbers(text: str, option: str, form: str) -> Any:
    """A tuple with one number for each name in `form`, such as "x,y"."""
    try:
        numbers = tuple(map(float, text.strip("()[] ").split(",")))
    except ValueError:
        numbers = ()
    if len(numbers) != len(form.split(",")) or not all(map(math.isfinite, numbers)):
        raise ConfigError(f"{option} takes {form} as numbers, got {text!r}.")
    return numbers


def require_distinct(**paths: str | Path | None) -> None:
    """Refuse to write over an input, or to write two outputs to one file."""
    owners: dict[Path, str] = {}
    for name, path in paths.items():
        if path and (owner := owners.setdefault(Path(path).resolve(), name)) != name:
            raise ConfigError(f"The {owner} and the {name} are the same file, {path}.")


def _names_a_class(name: str) -> bool:
    return re.fullmatch(r"[\w.]+:\w+", name) is not None


def _build(name: str, config: "Config", method: str) -> Any:
    module, class_name = name.split(":")
    sys.path.append(str(Path.cwd()))  # An installed command does not look beside the user's own files.
    try:
        kind = getattr(importlib.import_module(module), class_name)
    except (ImportError, AttributeError) as error:
        raise ConfigError(f"Cannot load {name}: {error}.") from error
    if not hasattr(kind, method):
        raise ConfigError(f"Cannot use {name}: it has no method `{method}`.")
    return kind(config)
