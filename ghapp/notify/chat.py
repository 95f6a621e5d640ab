"""Sends messages to the channels that the settings name. A failure is returned, never raised."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from ghapp.github import Timeouts
from ghapp.notify.channel import Channel, ChatError, Message, Posted
from ghapp.notify.feishu import Feishu
from ghapp.notify.slack import SlackBot, SlackWebhook
from ghapp.notify.threads import Notification, Thread, Threads, ThreadUpdate, plan
from runner.suite.settings import NotifySettings, Route, Topic, secret_name

SLACK_API = "https://slack.com/api/"


@dataclass(frozen=True)
class Chat:
    """The credentials with which channels are opened."""

    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What a route's `${secrets.X}` reads."""
    slack_token: str | None = field(default=None, repr=False)
    slack_url: str = SLACK_API
    timeouts: Timeouts = field(default_factory=lambda: Timeouts(timeout=15, attempts=4, total=90))

    def open(self, route: Route) -> Channel:
        if route.feishu:
            secret = route.signing_secret and self._secret(route.signing_secret)
            return Feishu(self._webhook(route.feishu), secret, self.timeouts)
        assert route.slack
        if secret_name(route.slack):
            return SlackWebhook(self._webhook(route.slack), self.timeouts)
        if not self.slack_token:
            raise ChatError("there is no Slack bot token. Set SLACK_BOT_TOKEN")
        return SlackBot(self.slack_token.strip(), self.slack_url, route.slack, self.timeouts)

    def _secret(self, reference: str) -> str:
        if value := self.secrets.get(secret_name(reference) or "", "").strip():
            return value
        raise ChatError(f"the secret {secret_name(reference)} is not set")

    def _webhook(self, reference: str) -> str:
        if (url := self._secret(reference)).startswith(("https://", "http://")):
            return url
        raise ChatError(f"the secret {secret_name(reference)} is not a webhook's address")


@dataclass(frozen=True)
class Delivery:
    """A message that was sent, or could not be."""

    route: str
    """Such as "Slack #qa"."""
    what: str
    """`failure`, `update`, `recovery` or `digest`."""
    error: str | None = None

    def __str__(self) -> str:
        if self.error:
            return f"The {self.what} message to {self.route} failed: {self.error}"
        return f"Sent the {self.what} message to {self.route}"


async def send_news(
    chat: Chat, settings: NotifySettings, run: Notification, threads: Threads
) -> tuple[Threads, list[Delivery]]:
    """Tell each channel of a run, and return the threads to keep for the next one.

    After a failed delivery its thread stays as it was, so that the next run tries again.
    """
    channels, deliveries = dict(threads.channels), []
    for name, routes in _channels(settings, run.topic).items():
        thread = channels.get(name)
        if not (update := plan(run, routes, thread)):
            continue
        if thread and not thread.posted and not update.reply:  # a webhook cannot edit
            channels[name] = Thread(findings=update.findings)
            continue
        what = "recovery" if not update.findings else "update" if thread else "failure"
        key = _key(run.label, run.run)
        try:
            posted = await asyncio.to_thread(
                _send_update, chat.open(routes[0]), update, thread, key
            )
        except Exception as error:
            deliveries.append(Delivery(name, what, _explain(error)))
            continue
        deliveries.append(Delivery(name, what))
        channels[name] = Thread(findings=update.findings, posted=posted)
    return Threads(channels={n: t for n, t in channels.items() if t.findings}), deliveries


def _send_update(
    channel: Channel, update: ThreadUpdate, thread: Thread | None, key: str
) -> Posted | None:
    first = thread.posted if thread else None
    if not (first and channel.edit(first, update.message)):
        return channel.post(update.message, key)
    if update.reply:
        channel.post(update.reply, f"{key}-reply", under=first)
    return first


async def send_digest(
    chat: Chat, settings: NotifySettings, message: Message, key: str
) -> list[Delivery]:
    """Send a digest. `key` names the repository and period, so that it is not sent twice."""
    deliveries = []
    for name, routes in _channels(settings, "digest").items():
        try:
            await asyncio.to_thread(chat.open(routes[0]).post, message, _key("digest", key))
        except Exception as error:
            deliveries.append(Delivery(name, "digest", _explain(error)))
        else:
            deliveries.append(Delivery(name, "digest"))
    return deliveries


def _channels(settings: NotifySettings, topic: Topic) -> dict[str, list[Route]]:
    """Group the routes for a topic by their channel, since each channel gets one message."""
    routes = defaultdict(list)
    for route in settings.to:
        if topic in route.about:
            routes[route.name].append(route)
    return routes


def _key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]


def _explain(error: Exception) -> str:
    if not isinstance(error, ChatError):  # its text could hold a webhook's address
        return f"its address or its answer was not understood ({type(error).__name__})"
    doubt = ". It may have arrived, so it was not sent again" if error.maybe_sent else ""
    return f"{error}{doubt}"
