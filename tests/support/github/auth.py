"""Who is calling, and what they may do."""

import base64
import time
from dataclasses import dataclass, field
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.standin import Reply

APP_PERMISSIONS = {
    "checks": "write",
    "contents": "write",
    "pull_requests": "write",
    "deployments": "read",
    "merge_queues": "read",
    "metadata": "read",
}


@dataclass
class Grant:
    """What a token stands for."""

    login: str
    permissions: dict[str, str]
    repositories: list[str] | None = None
    expires: float = field(default_factory=lambda: time.time() + 3600)

    refusals: list[int] = field(default_factory=list)
    """The statuses that its first uses get, while not all of GitHub's servers know of it."""

    def allows(self, need: str) -> bool:
        name, level = need.split(":")
        return name == "metadata" or self.permissions.get(name) in (level, "write")

    def reaches(self, repository: str) -> bool:
        return self.repositories is None or repository in self.repositories


@cache
def app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def app_pem() -> str:
    form = serialization.PrivateFormat.TraditionalOpenSSL
    pem = app_key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    return pem.decode()


def credential(request) -> str:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        return base64.b64decode(value).decode().partition(":")[2]
    return value


def verify_app(request, app_id) -> None:
    try:
        claims = jwt.decode(
            credential(request),
            app_key().public_key(),
            algorithms=["RS256"],
            issuer=str(app_id),
            options={"require": ["iat", "exp"]},
        )
    except jwt.InvalidTokenError:
        raise Reply(401, {"message": "A JSON web token could not be decoded"}) from None
    if claims["exp"] > time.time() + 600:
        raise Reply(401, {"message": "'Expiration time' claim ('exp') is too far in the future"})
