"""Feishu and Lark, by a custom bot's webhook."""

import hmac
import time
from base64 import b64encode
from dataclasses import dataclass

import httpx

from ghapp.github import Timeouts
from ghapp.notify.channel import ChatError, Message, Posted, retrying
from runner.report.plain_text import line

_THROTTLED = (11232, 99991400)
_ADVICE = {
    19021: "Set `signing_secret` to the bot's signing secret",
    19022: "Add this machine to the bot's allowed addresses, or use a signature in its place",
    19024: "Remove the bot's keyword filter, or use a signature in its place",
}


@dataclass(frozen=True)
class Feishu:
    url: str
    secret: str | None
    timeouts: Timeouts

    def post(self, message: Message, key: str, under: Posted | None = None) -> None:
        # Its text has tags, `<at>` among them, and no way to escape one.
        text = str(message).replace("<", "‹")
        retrying(lambda: self._send(text), self.timeouts, repeatable=False)

    def edit(self, posted: Posted, message: Message) -> bool:
        return False

    def _send(self, text: str) -> None:
        body = {"msg_type": "text", "content": {"text": text}, **self._signature()}
        try:
            answer = httpx.post(self.url, json=body, timeout=self.timeouts.timeout)
        except httpx.TransportError as error:
            connected = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise ChatError.of_network(error, connected) from None
        if not answer.is_success or answer.json().get("code"):
            raise _refusal(answer)

    def _signature(self) -> dict[str, str]:
        if not self.secret:
            return {}
        timestamp = str(int(time.time()))
        digest = hmac.digest(f"{timestamp}\n{self.secret}".encode(), b"", "sha256")
        return {"timestamp": timestamp, "sign": b64encode(digest).decode()}


def _refusal(answer: httpx.Response) -> ChatError:
    """Read the reason from the body, since a rate limit may come as a 200, 400 or 429."""
    try:
        reply = answer.json()
        code, words = reply["code"], line(str(reply.get("msg")), 80)
    except (ValueError, KeyError, TypeError):  # a proxy's page
        code, words = 0, ""
    # The code of "too many request", 9499, is also that of a malformed message.
    throttled = code in _THROTTLED or "too many request" in words
    said = f"{words}. {_ADVICE.get(code, '')}".rstrip(". ")
    wait = answer.headers.get("x-ogw-ratelimit-reset") or answer.headers.get("Retry-After")
    return ChatError.of_status(429 if throttled else answer.status_code, said, wait)
