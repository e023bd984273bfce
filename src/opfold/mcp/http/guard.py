"""Who may talk to the endpoint at all: the Host and Origin allow-lists, and CORS for the origins that were named."""

import ipaddress
import re
from functools import lru_cache

from opfold.mcp.http.options import is_loopback
from opfold.mcp.http.wire import Header, Headers, HttpError
from opfold.mcp.options import AUTHORITY, ORIGIN, ServerOptions
from opfold.text import shorten

_AUTHORITY = re.compile(AUTHORITY)
_ORIGIN = re.compile(ORIGIN)

FORWARDING = (b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip")  # headers that a proxy adds
NO_AUTHENTICATION = "Use --token-env, --oauth-issuer or @app.authenticator; or, for anybody, --allow-unauthenticated."


def _name(authority: str) -> str:
    """The host in `host:port`, or nothing if that is malformed."""
    match = _AUTHORITY.fullmatch(authority)
    return (match[1] or match[2]) if match else ""


def _is_public(address: str) -> bool:
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return False  # a Unix socket, or a client in this process
    return not is_loopback(address)


class AddressCheck:
    def __init__(self, options: ServerOptions, has_authentication: bool) -> None:
        # Nothing but the address keeps strangers out, and nobody has said that this is intended.
        self.is_open_to_all = not (has_authentication or options.allow_unauthenticated)
        self._hosts = {host.lower() for host in options.allowed_hosts}
        self._origins = {origin.lower().removesuffix("/") for origin in options.allowed_origins}
        if options.host not in ("0.0.0.0", "::"):
            self._hosts.add(options.host.lower())
        if options.url:
            self._hosts.add(_name(options.url.lower().split("/")[2]))
        self.admit = lru_cache(maxsize=256)(self._admit)

    def _admit(self, address: str, is_forwarded: bool, host: bytes, origin: bytes | None) -> tuple[Header, ...]:
        """Raise HttpError, or give the headers that the response needs. `address` is our end of the connection."""
        # Where another server does the binding, this is the first that we learn of the address.
        if self.is_open_to_all and _is_public(address):
            raise HttpError(403, f"This server has no authentication, so it serves loopback only. {NO_AUTHENTICATION}")
        if self.is_open_to_all and is_forwarded:
            raise HttpError(403, f"This server has no authentication, so it serves no proxy. {NO_AUTHENTICATION}")
        authority = host.decode("latin-1").lower()
        name = _name(authority)
        if not (is_loopback(name) or "*" in self._hosts or (name and {name, authority} & self._hosts)):
            raise HttpError(403, f"The Host {shorten(authority)} is not allowed. Add it with --allowed-hosts.")
        if origin is None:
            return ()
        text = origin.decode("latin-1").lower()
        if text in self._origins or ("*" in self._origins and _ORIGIN.fullmatch(text)):
            exposed = (b"access-control-expose-headers", b"mcp-session-id, www-authenticate, retry-after")
            return (b"access-control-allow-origin", origin), exposed, (b"vary", b"origin")
        scheme, _, rest = text.partition("://")
        if scheme in ("http", "https") and is_loopback(_name(rest)):
            return ()  # without CORS headers, a browser still keeps the pages of other local ports out
        raise HttpError(403, f"The Origin {shorten(text)} is not allowed. Add it with --allowed-origins.")


def preflight(headers: Headers) -> tuple[Header, ...]:
    return (
        (b"access-control-allow-methods", b"GET, POST, DELETE"),
        (b"access-control-allow-headers", headers.get(b"access-control-request-headers", b"")),
        (b"access-control-max-age", b"600"),
    )
