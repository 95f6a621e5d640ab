import asyncio
import json

import pytest

from runner.errors import UserError
from runner.evidence.pictures import EvidenceFolder
from runner.report import prepare_out, write_json, write_reports
from runner.result import Result, TestResult


def write_a_run(out):
    folder = prepare_out(out, out)
    picture = EvidenceFolder.for_attempt(folder, "t.yaml").keep("failure.jpg", b"picture")
    write_reports(Result(), folder)
    return folder / picture


def test_a_run_clears_only_what_an_earlier_one_wrote(tmp_path):
    (mine := tmp_path / "evidence/audit-20240101").mkdir(parents=True)
    picture = write_a_run(tmp_path)
    assert prepare_out(tmp_path, tmp_path) == tmp_path
    assert not picture.exists() and set(tmp_path.rglob("*")) == {mine, mine.parent}


@pytest.mark.parametrize("name", ["report.html", "result.json", "fix.patch"])
def test_a_file_of_the_users_is_never_overwritten(tmp_path, name):
    write_a_run(tmp_path)
    (tmp_path / name).write_text('{"tests": []}')
    with pytest.raises(UserError, match=f"{name} was not written by intently"):
        prepare_out(tmp_path, tmp_path)
    assert (tmp_path / name).read_text() == '{"tests": []}'


def test_runs_at_the_same_time_keep_their_own_evidence(tmp_path):
    async def both():
        started = asyncio.Barrier(2)

        async def one():
            picture = write_a_run(tmp_path)
            await started.wait()
            return picture

        return await asyncio.gather(one(), one())

    pictures = asyncio.run(both())
    assert all(picture.exists() for picture in pictures)
    assert len(list(tmp_path.rglob("result.json"))) == 2
    assert prepare_out(tmp_path, tmp_path) == tmp_path
    assert not any(picture.exists() for picture in pictures)


def test_half_an_emoji_is_written_as_a_replacement_character(tmp_path):
    test = TestResult(file="caf\udce9.yaml", name="Hi \ud83d", status="passed")
    write_reports(Result(tests=[test]), tmp_path)
    [written] = json.loads((tmp_path / "result.json").read_bytes())["tests"]
    assert (written["file"], written["name"]) == ("caf\ufffd.yaml", "Hi \ufffd")


def test_a_full_disk_costs_a_picture_or_gives_a_message(tmp_path):
    (tmp_path / "full").symlink_to("/dev/full")
    with pytest.raises(UserError, match="No space left"):
        write_json(Result(), tmp_path / "full")
    assert EvidenceFolder(tmp_path, ".").keep("full", b"picture") is None
