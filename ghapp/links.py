"""Signed links to a check's pictures. All other evidence needs a session."""

import hmac
from urllib.parse import quote

from itsdangerous import BadData, URLSafeTimedSerializer

from ghapp.config import Config, reveal

PICTURE_SECONDS = 7 * 24 * 3600


def is_picture(file: str) -> bool:
    return file.endswith((".jpg", ".jpeg", ".png", ".webp"))


class Signer:
    """A signed link opens one picture until it expires."""

    def __init__(self, config: Config) -> None:
        key = hmac.digest(reveal(config.private_key).strip().encode(), b"links", "sha256")
        self._files = URLSafeTimedSerializer(key, salt="file")

    def to_file(self, folder: str, file: str) -> str:
        return f"/evidence/{self._files.dumps([folder, file])}/{quote(file)}"

    def folder_of(self, token: str, file: str) -> str | None:
        """Return the run's folder if the token is valid for that file, and else None."""
        try:
            folder, signed = self._files.loads(token, PICTURE_SECONDS)
        except BadData:
            return None
        return str(folder) if signed == file else None
