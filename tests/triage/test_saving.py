"""An edited test is only a fix if the app saves what it saves on base."""

import pytest

from runner.result import Attempt, Request
from runner.suite.variables import new_unique
from triage.observed.requests import sent_alike
from triage.observed.saving import Saving

SOURCE = "/add /archive /delete note"


def run(*writes):
    network = []
    for write in writes:
        method, url, body = [*write.split(" "), None][:3]
        network.append(Request(step=2, method=method, url=url, kind="fetch", status=200, body=body))
    return Attempt(network=network)


def faults(base, head):
    return Saving([run(*base)] * 2, lambda text: text in SOURCE.split()).faults(run(*head))


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (["POST /add name=Tea"], ["POST /add name=Tea&phone=555"]),
        (["POST /add name=Tea"], ["POST /add name=Tea", "POST /add name=Tea&sure=1"]),
        (["POST /add name=Tea"], ["POST /review name=Tea", "POST /add name=Tea"]),
        (["POST /add name=Tea"], ['POST /api/v2/add {"title":"Tea"}']),
        (["POST /enter name=Ada"], ["POST /session name=Ada"]),
        (["POST /items/3/delete"], ["DELETE /items/3"]),
        (["POST /add name=Tea&csrf=a&legacy=1"], ["POST /add name=Tea&csrf=b"]),
    ],
)
def test_these_save_the_same(base, head):
    assert faults(base, head) == []


@pytest.mark.parametrize(
    ("base", "head", "says"),
    [
        (["POST /add name=Tea"], [], "is no longer sent"),
        (["POST /add name=Tea"], ["POST /add name=Tea"] * 2, "is sent 2×, was 1×"),
        (["POST /add note=Hot"], ["POST /add note="], "no longer sends note"),
        (["POST /add a=1&note=Hot"], ["POST /add a=1&note=Hot", "POST /add a=1"], "sends note"),
        (["POST /add n=2"], ["POST /add n=3"], "sends n = 3 (was 2)"),
        (["POST /add n=2"], ["POST /add n=-2"], "sends n = -2 (was 2)"),
        (["DELETE /items/3"], ["DELETE /items/2"], "another record"),
        (["POST /items/3/delete"], ["POST /items/3/archive"], "is no longer sent"),
        (["DELETE /items/3"], ["POST /items/3/archive"], "is no longer sent"),
        (["PUT /items/3 name=Tea"], ["POST /items/3/copy name=Tea"], "is no longer sent"),
    ],
)
def test_these_are_faults(base, head, says):
    assert says in " ".join(faults(base, head))


def test_writes_that_hold_a_unique_value_are_compared_like_any_other():
    def adds(name="Tea"):
        return run(f"POST /trip{new_unique()}/add name={name}{new_unique()}")

    saving = Saving([adds(), adds()], lambda text: True)
    assert saving.faults(adds()) == []
    assert "is no longer sent" in saving.faults(run())[0]
    assert "sends name = Milk${unique} (was Tea${unique})" in saving.faults(adds("Milk"))[0]
    assert Saving([], lambda text: True, ["POST /{value}/add"]).faults(adds()) == []
    assert sent_alike(adds(), adds())


def test_a_field_whose_step_was_removed_may_be_left_out_or_take_its_default():
    base = run("POST /add name=Tea&size=Big", "POST /edit size=Big")
    saving = Saving([base] * 2, lambda text: True, dropped=["size"])
    assert saving.faults(run("POST /add name=Tea", "POST /edit size=Small")) == []
