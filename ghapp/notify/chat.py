"""Sends to the channels that the settings name. Nothing here raises for a channel's failure."""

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
    chat: Chat, settings: NotifySettings, news: Notification, threads: Threads
) -> tuple[Threads, list[Delivery]]:
    """After a failed delivery its thread stays as it was, so that the next run tries again."""
    channels, deliveries = dict(threads.channels), []
    for name, routes in _channels(settings, news.topic).items():
        thread = channels.get(name)
        if not (todo := plan(news, routes, thread)):
            continue
        if thread and not thread.posted and not todo.notice:  # a webhook cannot edit
            channels[name] = Thread(findings=todo.findings)
            continue
        what = "recovery" if not todo.findings else "update" if thread else "failure"
        key = _key(news.label, news.run)
        try:
            posted = await asyncio.to_thread(_carry_out, chat.open(routes[0]), todo, thread, key)
        except Exception as error:
            deliveries.append(Delivery(name, what, _explain(error)))
            continue
        deliveries.append(Delivery(name, what))
        channels[name] = Thread(findings=todo.findings, posted=posted)
    return Threads(channels={n: t for n, t in channels.items() if t.findings}), deliveries


def _carry_out(
    channel: Channel, todo: ThreadUpdate, thread: Thread | None, key: str
) -> Posted | None:
    first = thread.posted if thread else None
    if not (first and channel.edit(first, todo.standing)):
        return channel.post(todo.standing, key)
    if todo.notice:
        channel.post(todo.notice, f"{key}-reply", under=first)
    return first


async def send_digest(
    chat: Chat, settings: NotifySettings, message: Message, key: str
) -> list[Delivery]:
    """`key` names the repository and period, so that a repeat finds the first."""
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
    """Several routes to one channel make one message."""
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
