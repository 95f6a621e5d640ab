"""Opens SQLite or PostgreSQL, and brings its schema up to date."""

from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Engine, create_engine, event, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import DeclarativeBase, Session, sessionmaker

from runner.errors import UserError

Database = sessionmaker[Session]
MIGRATION_LOCK = 0x696E74656E746C79


def open_database(url: str) -> Database:
    """Open and migrate the database. `database.begin()` is then one transaction."""
    try:
        engine = _engine(url)
        _migrate(engine)
    except DBAPIError as error:
        raise UserError(f"INTENTLY_DATABASE_URL: {str(error.orig).strip()}") from None
    except (ArgumentError, ValueError):
        raise UserError("INTENTLY_DATABASE_URL must be postgresql://… or sqlite:///…") from None
    except CommandError:
        raise UserError("A later release of intently wrote this database. Upgrade") from None
    return sessionmaker(engine, expire_on_commit=False)


def insert_into(
    session: Session, table: type[DeclarativeBase]
) -> sqlite.Insert | postgresql.Insert:
    """An insert that can say what happens on a conflict, in the session's own dialect."""
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    insert: sqlite.Insert | postgresql.Insert = dialect.insert(table)
    return insert


def upsert(session: Session, table: type[DeclarativeBase], **values: Any) -> None:
    """Insert a row, or set these columns of the one that has its primary key."""
    insert = insert_into(session, table).values(values)
    key = table.__table__.primary_key
    session.execute(insert.on_conflict_do_update(index_elements=key, set_=values))


def _engine(url: str) -> Engine:
    if url.startswith("postgresql"):
        return create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 10})
    if not url.startswith("sqlite:///"):
        raise ValueError(url)
    engine = create_engine(url, connect_args={"timeout": 30})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")  # so that readers do not hold up a webhook
        connection.execute("PRAGMA foreign_keys=ON")

    return engine


def _migrate(engine: Engine) -> None:
    with engine.begin() as connection:
        # Several processes may start at once.
        if engine.name == "sqlite":
            connection.execute(text("BEGIN IMMEDIATE"))
        else:
            connection.execute(text(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")))
        command.upgrade(config, "head")
