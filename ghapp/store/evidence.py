"""Reports, pictures, traces and selection maps, in a folder or an S3-compatible bucket."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, S3Store

from runner.errors import UserError

if TYPE_CHECKING:
    from obstore import GetResult


class Storage:
    def __init__(self, url: str | None, home: Path) -> None:
        self._store: ObjectStore
        if not url:
            self._store = LocalStore(home / "storage", mkdir=True, automatic_cleanup=True)
        elif url.startswith("s3://"):
            self._store = S3Store.from_url(url, client_options={"allow_http": True})
        else:
            raise UserError("INTENTLY_STORAGE_URL must be s3://BUCKET or s3://BUCKET/PREFIX")

    def try_out(self) -> None:
        try:
            self._store.put("format", b"1\n")
        except (BaseError, OSError) as error:
            raise UserError(f"INTENTLY_STORAGE_URL: {str(error).splitlines()[0]}") from None

    async def put(self, key: str, file: Path) -> None:
        await self._store.put_async(key, file)

    async def put_folder(self, prefix: str, folder: Path) -> int:
        """Store a folder's files, except links and hidden files, and return their size."""
        files = list(_regular_files(folder))
        for file in files:
            await self.put(f"{prefix}/{file.relative_to(folder).as_posix()}", file)
        return sum(file.stat().st_size for file in files)

    async def open(self, key: str) -> "GetResult | None":
        try:
            return await self._store.get_async(key)
        except (FileNotFoundError, ValueError):  # the second, for a key with `..` in it
            return None

    async def read(self, key: str) -> bytes | None:
        found = await self.open(key)
        return bytes(await found.bytes_async()) if found else None

    async def delete_folder(self, prefix: str) -> None:
        if entries := await self._store.list(prefix).collect_async():
            await self._store.delete_async([entry["path"] for entry in entries])


def _regular_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("[!.]*"):
        if path.is_file() and path.resolve() == path:
            yield path
