import os
import sqlite3


def connect():
    db = sqlite3.connect(f"{os.environ['INTENTLY_DATA']}/desk.sqlite3")
    db.row_factory = sqlite3.Row
    return db


def query(sql, *values):
    with connect() as db:
        return db.execute(sql, values).fetchall()
