"""Services of standard types, so that callers need build nothing."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from inspect import signature
from typing import Any

from pydantic import TypeAdapter, ValidationError

from heeler.core.errors import ConfigError, HeelerError
from heeler.ros.session import Session, message_class

# As rcl_interfaces/ParameterType numbers them from 1.
VALUE_FIELDS = (
    "bool_value", "integer_value", "double_value", "string_value", "byte_array_value",
    "bool_array_value", "integer_array_value", "double_array_value", "string_array_value",
)  # fmt: skip

Command = Callable[..., object]


class Services:
    """A request is taken and answered between ticks. Its slow part runs on another thread meanwhile."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._worker = ThreadPoolExecutor(1, "services")
        self._unanswered: list[tuple[Future[object], Callable[[bool, str], None]]] = []

    def offer(self, name: str, begin: Callable[[], Command | None]) -> None:
        """`~/NAME`, a Trigger. `begin` returns the slow part, if any. Either may raise a `HeelerError`."""

        def fill(response: Any, success: bool, words: str) -> None:
            response.success = success
            response.message = words

        self._create("std_srvs/srv/Trigger", name, lambda request: begin(), fill)

    def offer_with_arguments(self, name: str, command: Command, begin: Callable[..., Command | None]) -> None:
        """`~/NAME_with`, whose request names the command's arguments as parameters. `begin` gets them."""

        def fill(response: Any, success: bool, words: str) -> None:
            response.result.successful = success
            response.result.reason = words

        kind = "rcl_interfaces/srv/SetParametersAtomically"
        self._create(
            kind, f"{name}_with", lambda request: begin(**_arguments(command, request.parameters)), fill
        )

    def answer(self) -> None:
        """Those requests whose work is done. Any other error than a refusal is raised here."""
        for each in [each for each in self._unanswered if each[0].done()]:
            self._unanswered.remove(each)
            work, reply = each
            try:
                words = work.result()
            except HeelerError as error:
                reply(False, str(error))
            else:
                reply(True, words if isinstance(words, str) else "")

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _create(
        self, type_name: str, name: str, begin: Callable[[Any], Command | None], fill: Command
    ) -> None:
        service = self._session.node.create_service(
            message_class(type_name), f"~/{name}", lambda request, response: (request, response)
        )
        send = service.send_response

        def take(call: tuple[Any, Any], header: Any) -> None:
            request, response = call

            def reply(success: bool, words: str) -> None:
                fill(response, success, words)
                send(response, header)

            try:
                slow_part = begin(request)
            except HeelerError as error:
                reply(False, str(error))
                return
            if slow_part is None:
                reply(True, "")
            else:
                self._unanswered.append((self._worker.submit(slow_part), reply))

        # rclpy sends what a callback returns at once, and only this method sees whom to answer later.
        service.send_response = take


def _arguments(command: Command, parameters: list[Any]) -> dict[str, Any]:
    known, arguments = signature(command, eval_str=True).parameters, {}
    for parameter in parameters:
        name = parameter.name
        if name not in known:
            raise ConfigError(f"There is no argument {name!r}. Choose from: {', '.join(known)}.")
        try:
            arguments[name] = TypeAdapter(known[name].annotation).validate_python(_value(parameter))
        except ValidationError as error:
            raise ConfigError(f"{name}: {error.errors()[0]['msg'].lower()}.") from error
    return arguments


def _value(parameter: Any) -> Any:
    """`type` may be left out, where the value is not zero or empty."""
    values = [getattr(parameter.value, field) for field in VALUE_FIELDS]
    kind = parameter.value.type
    given = values[kind - 1 : kind] if kind else [value for value in values if value]
    if len(given) != 1 or given == [""]:  # An empty name must not come to mean the nearest person.
        raise ConfigError(f"{parameter.name} needs one value that is not empty.")
    return given[0] if isinstance(given[0], int | float | str) else list(given[0])
