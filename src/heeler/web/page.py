"""What a host loop makes to serve the page and the API, and feeds at each tick."""

import time
from collections.abc import Callable

from heeler.companion import Companion
from heeler.core.decision import Decision
from heeler.core.observation import Observation
from heeler.web.access import Access
from heeler.web.api import Api
from heeler.web.server import LOOPBACK, Server, network_addresses
from heeler.web.tokens import Tokens, new_token


class Page:
    """Serves from its own thread until it is closed, which also stops the companion.

    `before_start` may refuse a job by raising a `HeelerError`. `clock` times the heartbeat.
    """

    def __init__(
        self,
        companion: Companion,
        *,
        listen: bool = False,
        port: int | None = None,
        before_start: Callable[[], None] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        config = companion.config.page
        self.token = new_token()
        lasting = Tokens(config.tokens_folder)
        self._api = Api(companion, clock, before_start or (lambda: None), lasting)
        app = Access(self._api.app, self.token, lasting, config.hosts)
        self._server = Server(app, listen, config.port if port is None else port, config.certificate_file)
        hosts = [*config.hosts[:1], *network_addresses(), LOOPBACK] if listen else [LOOPBACK]
        scheme, self.port = "https" if config.certificate_file else "http", self._server.port
        self.urls = [f"{scheme}://{host}:{self.port}/?token={self.token}" for host in hosts]

    @property
    def notice(self) -> str | None:
        """The host's own reason for not driving, which the page shows in place of the decision's."""
        return self._api.notice

    @notice.setter
    def notice(self, words: str | None) -> None:
        self._api.notice = words

    def feed(self, observation: Observation, decision: Decision) -> None:
        """Call it after every tick. It only keeps the two, and waits for no phone."""
        self._api.feed(observation, decision)

    def close(self) -> None:
        self._api.jobs.stop()
        self._server.close()
        self._api.jobs.stop()  # A request may have been under way.

    def __enter__(self) -> "Page":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
