"""What llama.cpp's Messages endpoint does differently, replayed by the stand-in."""

import asyncio

import pytest

from runner.evidence.redact import Redactor
from runner.model import Model, ModelError, judge
from runner.suite.settings import ModelSettings
from tests.support.model import error
from tests.support.site import Reply

ANSWER = {
    "type": "message",
    "model": "small.gguf",
    "content": [{"type": "text", "text": '{"holds": true, "quote": "Paid", "reason": ""}'}],
    "stop_reason": "end_turn",
    "usage": {"cache_read_input_tokens": 36, "input_tokens": 1, "output_tokens": 8},
}


def test_a_model_that_takes_no_picture_is_asked_without_it(model):
    refusal = error(500, "image input is not supported")
    model.reply = lambda question: refusal if question.images else Reply(ANSWER)
    local = Model(ModelSettings(), Redactor())
    assert asyncio.run(judge(local, "It is paid", "Paid", b"a picture")).holds
    assert (local.usage.model, local.usage.input_tokens) == ("small.gguf", 37)


def test_any_other_error_is_reported_in_the_servers_words(model):
    model.reply = lambda question: error(400, "request exceeds the available context size")
    with pytest.raises(
        ModelError, match=r"answered 400: request exceeds the available context size$"
    ):
        asyncio.run(judge(Model(ModelSettings(), Redactor()), "It is paid", "Paid", b"a picture"))
    assert len(model.questions) == 1
