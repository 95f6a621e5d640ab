import json
from functools import cache
from pathlib import Path

from flask import session

HERE = Path(__file__).parent


@cache
def catalogue(language):
    return json.loads((HERE / f"translations/{language}.json").read_text("utf-8"))


def translate(text):
    language = session.get("language", "en")
    return text if language == "en" else catalogue(language).get(text, text)
