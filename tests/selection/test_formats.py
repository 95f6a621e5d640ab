"""Source maps, LCOV, function bodies and patterns."""

import json
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from runner.coverage.bodies import bodies
from runner.coverage.server import Record, parse_lcov
from runner.coverage.sourcemap import SourceMap, map_url
from runner.coverage.sources import Sources, Usage, named
from runner.coverage.styles import rules_of
from runner.coverage.tokens import route_tokens
from runner.errors import Place
from triage.selection.patterns import matching

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def vlq(number):
    rest, text = abs(number) << 1 | (number < 0), ""
    while rest > 31:
        rest, text = rest >> 5, text + LETTERS[32 | rest & 31]
    return text + LETTERS[rest]


def source_map(mappings, **more):
    return {"version": 3, "sources": ["a.ts", "b.ts"], "mappings": mappings} | more


@given(st.lists(st.tuples(st.integers(1, 9999), st.integers(0, 1), st.integers(0, 99999))))
def test_a_source_map_gives_back_what_was_put_in(points):
    segments, expected, column, before = [], {}, 1, (0, 0)
    for step, source, line in points:
        segments.append("".join(map(vlq, (step, source - before[0], line - before[1], 0))))
        column, before = column + step, (source, line)
        expected[column] = (["a.ts", "b.ts"][source], line + 1)
    parsed = SourceMap.parse(json.dumps(source_map(";" + ",".join(segments))))
    assert {column: parsed.original(2, column) for column in expected} == expected
    assert parsed.original(2, 1) is parsed.original(3, 1) is None


@given(st.lists(st.tuples(st.integers(-1, 1), st.integers(-3, 9)), min_size=1, max_size=4))
def test_mappings_are_refused_exactly_when_they_lead_outside_the_sources(steps):
    text = json.dumps(source_map(",".join(f"C{vlq(a)}{vlq(b)}A" for a, b in steps)))
    places = list(zip(*map(accumulate, zip(*steps, strict=True)), strict=True))
    if all(source in (0, 1) and line >= 0 for source, line in places):
        origins = [segment.origin for segment in SourceMap.parse(text).segments]
        assert origins == [(["a.ts", "b.ts"][source], line + 1) for source, line in places]
    else:
        with pytest.raises(ValueError, match="damaged"):
            SourceMap.parse(text)


@pytest.mark.parametrize("mappings", ["AAé", "AA", "g", "AAAAg", "gggggggggA"])
def test_malformed_mappings_are_refused(mappings):
    with pytest.raises(ValueError, match="damaged"):
        SourceMap.parse(json.dumps(source_map(mappings)))


def test_an_index_map_places_its_sections():
    section = {"offset": {"line": 2, "column": 10}, "map": source_map("AAAA;ACEA", sourceRoot="x")}
    parsed = SourceMap.parse(json.dumps({"version": 3, "sections": [section]}))
    found = [parsed.original(*place) for place in [(3, 10), (3, 11), (4, 1)]]
    assert found == [None, ("x/a.ts", 1), ("x/b.ts", 3)]


def test_the_last_comment_names_the_map():
    text = "//# sourceMappingURL=old.map\nrun()\n/*# sourceMappingURL=../maps/a.map */"
    assert map_url(text, "http://localhost/js/a.js") == "http://localhost/maps/a.map"


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("../../src/my%20cart.ts?v=2", "web/src/my cart.ts"),
        ("webpack://shop/./src/index.ts", "web/src/index.ts"),
        ("../node_modules/lib/src/index.ts", None),
        ("index.ts", None),
        ("art.ts", None),
    ],
)
def test_which_file_a_source_names(source, file):
    assert named(source, ["web/src/my cart.ts", "web/src/index.ts", "api/index.ts"]) == file


def test_a_file_is_known_only_as_it_was_committed(tmp_path):
    top = tmp_path / "top"
    top.mkdir()
    for name in ("saved", "compiled", "formatted", "../outside"):
        (top / name).write_bytes(b"\xef\xbb\xbf" + name.encode() + b"\r\n")
    (top / "link").symlink_to("../outside")
    sources = Sources(top, top, ["saved", "compiled", "formatted", "link"])
    (top / "formatted").write_text("\nformatted\n")

    assert sources.in_source_map("elsewhere", "saved\n") == ["saved"]
    assert sources.in_source_map("../compiled", "another text") == ["compiled"]
    assert sources.with_content(b"../outside\n") == []
    known = [name for name in ("saved", "compiled", "formatted", "link") if sources.text(name)]
    assert known == ["saved"]


LCOV = "SF:a b.py\r\nFN:1,f\r\nFN:4,6,g\r\nFNL:2,8,9\r\nDA:2,3,sum\r\nDA:5,0\r\nend_of_record\r\n"


def test_lcov_in_each_of_its_dialects():
    assert list(parse_lcov(LCOV)) == [Record("a b.py", {2, 5}, {2}, {1, 4, 8})]


@given(st.integers(1, len(LCOV.rstrip()) - 1))
def test_lcov_that_was_cut_short_is_refused(length):
    with pytest.raises(ValueError, match="end_of_record"):
        list(parse_lcov(LCOV + LCOV[:length]))


@pytest.mark.parametrize(
    ("text", "measured", "expected"),
    [
        ("def f():\n  a\n\n  b\n\nc", {1, 2, 4, 6}, [(2, 4)]),
        ("def f(\n  a=1,\n) -> int:\n  b", {1, 4}, [(4, 4)]),
        ("def f(a,\n      b=1):\n  c", {1, 3}, [(3, 3)]),
        ("def f():\n  a = '''\ntext\n  '''\n  b", {1, 2, 5}, [(2, 2)]),
        ("function F({\n  a,\n}: Props) {\n  b;\n}", {1, 2, 4}, [(4, 4)]),
        ("const f = () => (\n  a\n), g = {\n  b,\n};", {1, 2, 3, 4}, [(2, 2)]),
        ("void F()\n{\n\ta;\n}", {3}, [(3, 3)]),
        ("f(() => a, {\n  b: 1,\n})", {1}, []),
        ("const f = () => a;\nb;", {1, 2}, []),
    ],
)
def test_the_body_of_a_function_on_the_first_line(text, measured, expected):
    usage = Usage(lines=dict.fromkeys(measured, 0), functions={1, 99})
    assert [(body.first, body.last) for body in bodies("file", text, usage)] == expected


NAMES = st.sampled_from(["a", "b", "ab", "a.py", "src"])
GLOBS = NAMES | st.sampled_from(["*", "**", "*.py", "a?", "[ab]", "[!a]b", "a*"])
PATTERNS = st.tuples(
    st.sampled_from(["", "/", "!"]),
    st.lists(GLOBS, min_size=1, max_size=3).map("/".join),
    st.sampled_from(["", "/"]),
).map("".join)


@given(st.lists(PATTERNS, max_size=3), st.lists(st.lists(NAMES, min_size=1).map("/".join)))
def test_the_quick_way_to_match_loses_no_path(patterns, paths):
    spec = GitIgnoreSpec.from_lines(patterns)
    assert matching(patterns, paths, Place("")) == sorted(set(spec.match_files(paths)))


@pytest.mark.parametrize(
    ("route", "needed"),
    [
        ("/orders/<int:number>/export.csv", "/orders /export.csv"),
        ("/orders/{number}/:part?", "/orders"),
        ("/en?/about/*", "/about"),
        ("/files/a(/b/c)?", "/files"),
        ("/users{/a/b/c}", "/users"),
        ("/cart|/basket", ""),
    ],
)
def test_the_segments_that_a_route_needs(route, needed):
    assert route_tokens(route) == set(needed.split())


@pytest.mark.parametrize(
    ("selector", "needed"),
    [
        ("ul > li.done:hover::before", ["ul li .done"]),
        ("#pay:not(.off), a[href=x]", ["#pay", "a"]),
        (r".md\:flex :is(.a, .b)", [".md:flex"]),
        ("svg|path, *", ["path", ""]),
    ],
)
def test_the_tokens_that_a_selector_needs(selector, needed):
    (rule,) = rules_of("a.css", selector + "{ top: 0 }")
    assert list(rule.selectors) == [set(each.split()) for each in needed]


@pytest.mark.parametrize("css", [".a { @apply b }", ".a { &-b { top: 0 } }", ".a {} .b"])
def test_css_whose_rules_may_apply_to_other_elements_is_not_read(css):
    assert rules_of("a.css", css) is None
