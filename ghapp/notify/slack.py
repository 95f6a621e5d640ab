"""Posts to Slack, by a bot's token or an incoming webhook.

Other people's text goes only into `plain_text` blocks, escaped.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from http.client import HTTPException
from typing import Any
from urllib.error import URLError
from urllib.parse import quote

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse

from ghapp.github import Timeouts
from ghapp.notify.channel import ChatError, Link, Message, Posted, retrying
from runner.report.plain_text import line

Block = dict[str, Any]

_NO_PREVIEWS: dict[str, Any] = {"unfurl_links": False, "unfurl_media": False}
_MAYBE_SENT = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_GONE = ("message_not_found", "channel_not_found")
_FROZEN = ("edit_window_closed", "cant_update_message")
_ADVICE = {
    "channel_not_found": "Check its name, and invite the bot to it",
    "not_in_channel": "Invite the bot to it",
    "missing_scope": "Give the bot the `chat:write` scope",
    "invalid_auth": "Check the bot's token",
}


class SlackBot:
    """A channel that a bot posts to. It can edit and reply, and find what it already sent."""

    def __init__(self, token: str, url: str, channel: str, timeouts: Timeouts) -> None:
        # The SDK's own handlers would send a message again without looking for it.
        self._client = WebClient(token, url, round(timeouts.timeout), retry_handlers=[])
        self._channel = channel
        self._timeouts = timeouts

    def post(self, message: Message, key: str, under: Posted | None = None) -> Posted:
        fields = payload(message) | _NO_PREVIEWS
        fields["metadata"] = {"event_type": "intently_message", "event_payload": {"key": key}}
        fields["channel"] = under.channel if under else self._channel
        fields["thread_ts"] = under and under.ts
        doubt: ChatError | None = None

        def find_or_post() -> Posted:
            nonlocal doubt
            try:
                if found := self._find(key, under):
                    return found
            except ChatError as error:
                if doubt and error.retry_after is not None:
                    raise
                if doubt:  # the bot may not read the channel, so a second try could double it
                    raise ChatError(str(doubt), maybe_sent=True) from None
            try:
                answer = _call(self._client.chat_postMessage, **fields)
            except ChatError as error:
                doubt = error if error.maybe_sent else doubt
                raise
            return Posted(channel=answer["channel"], ts=answer["ts"])

        return retrying(find_or_post, self._timeouts, repeatable=True)

    def edit(self, posted: Posted, message: Message) -> bool:
        fields = payload(message) | posted.model_dump()
        try:
            retrying(
                lambda: _call(self._client.chat_update, **fields), self._timeouts, repeatable=True
            )
        except ChatError as error:
            if error.code in _GONE:
                return False
            if error.code not in _FROZEN:  # such a message can still be replied to
                raise
        return True

    def _find(self, key: str, under: Posted | None) -> Posted | None:
        where = under.model_dump() if under else {"channel": self._channel_id()}
        fields = where | {"include_all_metadata": True, "limit": 200}
        # A thread comes oldest first, and a channel newest first.
        messages = (
            _pages(self._client.conversations_replies, "messages", **fields)
            if under
            else _call(self._client.conversations_history, **fields)["messages"]
        )
        for message in messages:
            if message.get("metadata", {}).get("event_payload", {}).get("key") == key:
                return Posted(channel=where["channel"], ts=message["ts"])
        return None

    def _channel_id(self) -> str:
        if re.fullmatch(r"[CG][A-Z0-9]{8,}", self._channel):
            return self._channel
        for channel in _pages(self._client.users_conversations, "channels", limit=999):
            if channel["name"] == self._channel.removeprefix("#"):
                return str(channel["id"])
        raise ChatError("the bot is not a member")


class SlackWebhook:
    """An incoming webhook, which can only post."""

    def __init__(self, url: str, timeouts: Timeouts) -> None:
        self._client = WebhookClient(url, round(timeouts.timeout), retry_handlers=[])
        self._timeouts = timeouts

    def post(self, message: Message, key: str, under: Posted | None = None) -> None:
        def send() -> None:
            with _network():
                answer = self._client.send(**payload(message), **_NO_PREVIEWS)
            if answer.status_code != 200:
                wait = answer.headers.get("Retry-After")
                raise ChatError.of_status(answer.status_code, line(answer.body, 80), wait)

        retrying(send, self._timeouts, repeatable=False)

    def edit(self, posted: Posted, message: Message) -> bool:
        return False


def payload(message: Message) -> dict[str, Any]:
    message = message.fitted()
    return {"text": escape(message.title, quote=False), "blocks": list(_blocks(message))}


def _blocks(message: Message) -> Iterator[Block]:
    yield {"type": "header", "text": _plain([message.title], 150)}
    if message.subtitle:
        yield {"type": "context", "elements": [_plain([message.subtitle], 200)]}
    for section in message.sections:
        yield {"type": "section", "text": _mrkdwn(f"*{section.heading}*")}
        if section.lines:
            yield {"type": "section", "text": _plain(section.lines, 200)}
        yield from _links(section.links)
    yield from _links(message.links)


def _plain(lines: Sequence[str], width: int) -> Block:
    return {"type": "plain_text", "text": "\n".join(_fit(t, width) for t in lines), "emoji": False}


def _fit(text: str, width: int) -> str:
    """Escape text and cut it to `width`, which counts each character of an entity."""
    while len(escape(text, quote=False)) > width:
        text = text[:-2] + "…"
    return escape(text, quote=False)


def _mrkdwn(text: str) -> Block:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _links(links: Sequence[Link]) -> Iterator[Block]:
    shown = [f"<{escape(quote(url, safe=':/?#&=%+'))}|{label}>" for label, url in links]
    if shown:
        yield {"type": "context", "elements": [_mrkdwn(" · ".join(shown))]}


def _pages(method: Callable[..., SlackResponse], key: str, **fields: Any) -> Iterator[Any]:
    """Yield the items of every page. A page may be short of `limit` and not be the last."""
    cursor = None
    while True:
        answer = _call(method, **fields, cursor=cursor)
        yield from answer[key]
        if not (cursor := (answer["response_metadata"] or {}).get("next_cursor")):
            return


def _call(method: Callable[..., SlackResponse], **fields: Any) -> SlackResponse:
    try:
        with _network():
            return method(**fields)
    except SlackApiError as refusal:
        answer = refusal.response
    code = line(str(answer.get("error", "")), 80)
    said = f"{code}. {_ADVICE[code]}" if code in _ADVICE else code
    status = 500 if code in _MAYBE_SENT else answer.status_code
    error = ChatError.of_status(status, said, answer.headers.get("Retry-After"))
    error.code = code
    raise error


@contextmanager
def _network() -> Iterator[None]:
    try:
        yield
    except URLError as error:  # urllib wraps what goes wrong before the request is out
        raise ChatError.of_network(error, connected=False) from None
    except (OSError, HTTPException) as error:
        raise ChatError.of_network(error, connected=True) from None
