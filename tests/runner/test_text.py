"""One table of cases for the two phrase matchers: Python's and the page's."""

from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.browser.inspector import PageInspector
from runner.text import has_phrase

HAS = [
    ("Total:   20 €", "total: 20"),
    ("It costs 20.", "20"),
    ("10-20 items", "20"),
    ("10–20 items", "10-20"),
    ("$10-$20", "$20"),
    ("10%-20%", "20%"),
    ("10 €-20 €", "20 €"),
    ("1月-12月", "12月"),
    ("2027-01-15", "15"),
    ("- 12 apples", "12 apples"),
    ("Tea - $12.00", "$12.00"),
    ("Tea—$12.00", "$12.00"),
    ("INV-12", "12"),
    ("-$12.00 and $12.00", "$12.00"),
    ("Balance −$12.00", "-$12.00"),
    ("1\u202f200 kr", "1 200"),
    ("Call 555 123 4567", "555"),
    ("In 2026 200 came", "200"),
    ("1, 200", "200"),
    ("申请已发出了", "已发出"),
    ("I’m sure", "I'm sure"),
    ("a (b) [c] *", "(b) [c] *"),
    ("STRASSE", "Straße"),
    ("in\u00advoice", "invoice"),
]
LACKS = [
    *((text, "$12.00") for text in ("-$12.00", "Due: −$12.00", "(–$12.00)", "$12.001")),
    *((text, "12.00") for text in ("-$12.00", "$-12.00", "-US$12.00", "-€ 12.00", "-CHF 12.00")),
    *((text, "12.00") for text in ("112.00", "1,012.00", "12.001", "余额-12.00")),
    *((text, "200") for text in ("1 200", "1\u00a0200", "1,200", "1'200", "200 000", "200,5")),
    *((text, "20") for text in ("200", "20.50", "1.20", "$.20", "Balance -20", "−20")),
    ("10-20", "-20"),
    ("Total 12.50", "Total 12."),
    ("Inactive", "active"),
    ("Übernommen", "bernommen"),
]
CASES = [(*case, True) for case in HAS] + [(*case, False) for case in LACKS]


@pytest.mark.parametrize(("text", "phrase", "has"), CASES)
def test_python_finds_a_phrase_only_whole(text, phrase, has):
    assert has_phrase(text, phrase) == has


def test_the_page_finds_a_phrase_only_whole(browsers):
    async def wrong_cases():
        page = await (await browsers[0].get()).new_page()
        rows = (f"<li aria-label=case{n}>{escape(case[0])}" for n, case in enumerate(CASES))
        await page.set_content("".join(rows))
        inspector = PageInspector(lambda: page)
        found = [(await inspector.read(case[1], f"case{n}")).found for n, case in enumerate(CASES)]
        await page.close()
        return [case for case, has in zip(CASES, found, strict=True) if has != case[2]]

    assert browsers[1](wrong_cases()) == []


def test_in_data_a_comma_or_a_space_parts_two_numbers():
    assert has_phrase("7,20.50", "20.50", data=True)
    assert has_phrase("1 200", "200", data=True)
    assert not has_phrase("7,-20.50", "20.50", data=True)


@settings(derandomize=True, max_examples=60)
@given(st.integers(-(10**7), 10**7), st.integers(1, 7), st.sampled_from([",", " ", ""]))
def test_an_amount_is_found_only_in_itself(shown, digits, separator):
    def amount(number):
        return f"{number:,}.00".replace(",", separator)

    tail = abs(shown) % 10**digits
    assert has_phrase(f"Sum: {amount(shown)}", amount(shown))
    assert has_phrase(f"Sum: {amount(shown)}", amount(tail)) == (tail == shown)
