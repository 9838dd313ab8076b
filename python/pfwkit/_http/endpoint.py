"""Where an HTTP server listens, and who may reach it."""

import ipaddress
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field

_SHORTEST_TOKEN = 16


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


@dataclass(frozen=True)
class Endpoint:
    """Every request needs the token, since all users of a machine can reach its loopback."""

    host: str = "127.0.0.1"
    port: int = 5000
    path: str = "/mcp"
    token: str = field(default_factory=secrets.token_hex, repr=False)
    other_names: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise ValueError(f"--port must be from 0 to 65535, not {self.port}")
        if not self.path.startswith("/"):
            raise ValueError(f"--path must begin with /, unlike {self.path!r}")
        if len(self.token) < _SHORTEST_TOKEN or not all("!" <= c <= "~" for c in self.token):
            raise ValueError(
                f"the token must have at least {_SHORTEST_TOKEN} ASCII characters, and no spaces"
            )

    def address(self) -> str:
        """localhost is not looked up, since a resolver could answer with any address."""
        return "127.0.0.1" if self.host == "localhost" else self.host

    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.address()).is_loopback
        except ValueError:
            return False

    def host_names(self) -> list[str]:
        """What a request's Host and Origin may name."""
        names = ["localhost", "127.0.0.1", "::1", self.host, *self.other_names]
        return [*map(_in_url, names if self.is_loopback() else [*names, socket.gethostname()])]

    def url(self, port: int) -> str:
        return f"http://{_in_url(self.address())}:{port}{self.path}"

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        listener = socket.create_server((self.address(), self.port), family=family)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
