"""Whatever a page or an agent says, it is the same text in the YAML and Python that we write."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from intently.authoring.naming import literal
from intently.authoring.yaml_text import yaml_text
from intently.export.source import Source, comment, identifier
from runner.suite.variables import Variables
from runner.suite.yamlfile import parse_yaml

PIECES = [*"\"'\\{}$#:-*&!|>[],\n\t é\u2028\x85", " #", ": ", "no", "007", "~", "${", "<<"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.text(max_size=12)


@given(TEXT, TEXT, st.integers(-9, 9) | st.booleans() | TEXT)
def test_yaml_reads_back_as_it_was_given(words, value, field):
    step = {"call": words, "with": {"a": value}, "body": {"a": [field], "b": "1"}}
    step["aria"] = f"{words}\n{value}\n"
    document = {"name": words, "tags": [value, "a"], "steps": [step]}
    assert parse_yaml(yaml_text(document).encode(), "a.yaml").value == document


@given(TEXT, TEXT, st.sampled_from(["", "${a}"]))
def test_python_source_has_the_value_that_a_run_has(before, after, variable):
    text = f"{literal(before)} {variable}{literal(after)}"
    names = {"v": SimpleNamespace(a="{x}")}
    exec(f"result = {Source().text(text)}  {comment(text)}\n{identifier(text)}_ = 1", names)
    assert names["result"] == Variables({}, {"a": "{x}"}).expand(text)
