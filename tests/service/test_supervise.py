"""What the service logs of a run's process that failed."""

from ghapp.jobs.execute import LOGGED_CHARACTERS, _log_tail


def test_a_secret_is_removed_even_where_it_is_cut_or_encoded(tmp_path):
    end = "staple GET /?key=correct%20horse%20staple".ljust(LOGGED_CHARACTERS, ".")
    (file := tmp_path / "stderr").write_text(f"{'early ' * 99}correct horse {end}")
    said = _log_tail(file, ["correct horse staple", ""])
    assert "staple" not in said and "key=[secret]" in said
    assert len(said) == LOGGED_CHARACTERS
