"""What a name that an agent gives stands for, and which names are those of secrets."""

import pytest

from intently.authoring.save import file_for
from intently.authoring.secrets import declared_secrets
from runner.errors import UserError
from runner.suite.project import load_project


@pytest.mark.parametrize(
    ("name", "file", "to_run"),
    [
        ("new", "new.yaml", "new.yaml"),
        ("tests/intent/cart", "cart.yaml", "cart.yaml"),
        ("cart/", "cart.yaml", "cart"),
        ("cart/pay", "cart/pay.yml", "cart/pay.yml"),
        ("admin", "admin.yaml", "admin"),
    ],
)
def test_a_name_stands_for_one_test_or_a_folder(project, name, file, to_run):
    for each in ("cart.yaml", "cart/pay.yml", "admin/users.yaml"):
        project.write(f"tests/intent/{each}", "steps: [open: /]")
    loaded = load_project(project.root)
    assert file_for(loaded, name) == f"tests/intent/{file}"
    assert file_for(loaded, name, or_folder=True) == f"tests/intent/{to_run}"


@pytest.mark.parametrize("name", ["link", "../../a", "a\0", "a" * 300 + "/b"])
def test_no_name_leads_out_of_the_tests_folder(project, tmp_path, name):
    (project.tests / "link").symlink_to(tmp_path)
    with pytest.raises(UserError):
        file_for(load_project(project.root), name, or_folder=True)


def test_secrets_are_known_from_any_test_that_is_text(project):
    project.write("tests/intent/wide.yaml", "steps: [open: '/${secrets.WIDE}']".encode("utf-16"))
    project.write("tests/intent/broken.yaml", "steps: [open: '/${secrets.BROKEN}")
    project.write("tests/intent/binary.yaml", b"\xff\x00")
    assert declared_secrets(load_project(project.root)) == ["BROKEN", "WIDE"]
