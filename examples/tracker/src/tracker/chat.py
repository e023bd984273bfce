"""The team's chat, through an incoming webhook that takes `{"text": ...}`."""

import html
import json
from typing import Annotated

from msgspec import Meta

from opfold import Env, Unavailable

Webhook = Annotated[
    str, Env("TRACKER_WEBHOOK", "The chat webhook's URL, which is a secret."), Meta(pattern="^https?://")
]


class Chat:
    def __init__(self, url: Webhook) -> None:
        self._url = url

    def post(self, text: str) -> None:
        from http.client import HTTPException
        from urllib.request import Request, urlopen

        # Escaped, a title cannot mention everyone or pose as a link.
        body = json.dumps({"text": html.escape(text, quote=False)}).encode()
        try:
            urlopen(Request(self._url, body, {"Content-Type": "application/json"}), timeout=10).close()
        except (OSError, HTTPException, ValueError) as error:
            # The error's own text can quote the URL.
            cause = getattr(error, "code", type(error).__name__)
            if hasattr(error, "close"):
                error.close()
            raise Unavailable(f"The chat webhook failed ({cause}).", "Check TRACKER_WEBHOOK.") from None
