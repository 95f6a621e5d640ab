"""The SQLite database. It lives in $INTENTLY_DATA, so each copy of the app has its own."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

Row = dict[str, Any]

SCHEMA = """
create table teas (id integer primary key, name, kind, notes, cents, colour, stock);
create table coupons (code primary key, percent);
create table members (id integer primary key, email unique, name, password);
create table sessions (token primary key, member);
create table second_factors (member primary key, secret);
create table invitations (token primary key, email);
create table orders (id integer primary key, member, summary, address, cents, status);
"""


def path() -> Path:
    return Path(os.environ.get("INTENTLY_DATA", "."), "shop.db")


@contextmanager
def connect() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path())) as connection, connection:
        connection.execute("pragma synchronous = off")
        connection.row_factory = sqlite3.Row
        yield connection


def rows(sql: str, *values: object) -> list[Row]:
    with connect() as connection:
        return [dict(row) for row in connection.execute(sql, values)]


def first(sql: str, *values: object) -> Row | None:
    return next(iter(rows(sql, *values)), None)


def write(sql: str, *values: object) -> int | None:
    with connect() as connection:
        return connection.execute(sql, values).lastrowid
