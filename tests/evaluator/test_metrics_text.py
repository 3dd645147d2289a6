"""Text, settings, addresses, mail and dates, beyond the recorded cases."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from osw_evaluator.formats.structured import parse_commented_json
from osw_evaluator.getters.dates import Span, fill, resolve
from osw_evaluator.judgement import TaskError
from osw_evaluator.metrics.rules import Comparison
from osw_evaluator.vocabulary.metric_call import judge
from osw_evaluator.vocabulary.urls import is_remote, same_url
from tests.support.evaluator import CASES, load_case
from tests.support.tasks import save

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('ab/*,]}"\\\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a/*"'), inner, max_size=3),
)
TEXT_METRICS = (
    *("check_config_status", "check_csv", "check_json", "check_line_number", "check_list", "check_qt"),
    *("check_thunderbird", "compare_config", "compare_htmls", "compare_python", "compare_result"),
    *("compare_text", "diff_text", "file_contains", "is_vlc_playing", "is_vlc_recordings"),
)


@pytest.mark.parametrize(
    "folder",
    sorted(each for each in CASES.iterdir() if each.name.startswith(TEXT_METRICS)),
    ids=lambda f: f.name,
)
def test_a_byte_order_mark_and_crlf_change_no_score(folder, tmp_path):
    case, (result, *expected) = load_case(shutil.copytree(folder, tmp_path / "case"))
    for file in result if isinstance(result, list) else [result]:
        if isinstance(file, Path) and (data := file.read_bytes().removeprefix(b"\xef\xbb\xbf")):
            file.write_bytes(b"\xef\xbb\xbf" + data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    score = judge(case["func"], result, *expected, options=case["options"])
    assert score.value == pytest.approx(case["score"], abs=0.02)


@given(JSON)
def test_comments_and_trailing_commas_change_no_value(value):
    lines = json.dumps([value], indent=1).split("\n")
    for number, following in enumerate(lines[1:]):
        lines[number] += "," * (following.strip() in ("]", "}", "],", "},")) + ' /* "a */ // "b ]'
    assert parse_commented_json("\n".join(lines)) == [value]


@pytest.mark.parametrize("text", ["{a: 1}", "{'a': 1}", '{"a": 1 /* }', '"/*' * 50_000, "[" * 50_000])
def test_settings_that_vs_code_refuses_score_zero(tmp_path, text):
    assert judge("check_json_settings", save(tmp_path / "s.json", text), {"expected": {"a": 1}}).value == 0


@pytest.mark.parametrize(
    ("method", "ref", "passes", "fails"),
    [
        ("re.I.S", "a.b", "A\nB", 7),
        ("ge", 3, 3, "4"),
        ("approx:0.1", 2, "2.05", "two"),
        ("range.te", [1, 2], 2, 1),
        ("str_set_eq", ["a", "b"], '"b,a"', "a"),
        ("str_list_eq", ["a", "b"], "a,b", "b,a"),
    ],
)
def test_comparisons(method, ref, passes, fails):
    rule = Comparison(method=method, ref=ref)
    assert (rule.holds(passes), rule.holds(fails), rule.holds(None)) == (True, False, False)


@pytest.mark.parametrize(
    ("func", "rules"),
    [
        ("check_json", {"expect": [{"key": ["a"], "method": "equals", "ref": 1}]}),
        ("check_json", {"expect": [{"key": ["a"], "method": "re", "ref": "("}]}),
        ("check_list", {"expect": ["("]}),
        ("check_pdf_pages", {"relation": "add", "ref_value": 1}),
    ],
)
def test_a_senseless_rule_is_the_tasks_fault(tmp_path, func, rules):
    with pytest.raises(TaskError):
        judge(func, save(tmp_path / "a", {"a": 1}), rules)


@pytest.mark.parametrize(
    ("text", "score"),
    [("25.50", 1), ("It is $25.5.", 1), ("median,25.5", 1), ("125.57", 0), ("-25.5", 0), ("1,025.5", 0)],
)
def test_a_number_must_stand_whole(tmp_path, text, score):
    assert (
        judge("compare_result_files", save(tmp_path / "a", text), save(tmp_path / "b", "25.5")).value == score
    )


def test_what_the_desktop_printed_is_never_evaluated():
    assert judge("check_gnome_favorite_apps", "[str(1)]", {"expected": ["1"]}).value == 0
    assert judge("check_gnome_favorite_apps", "@as []\n", {"expected": []}).value == 1
    assert judge("check_direct_json_object", "{'a': str(1)}", {"expected": {"a": "1"}}).value == 0
    assert judge("check_direct_json_object", "{'a': \"it's\"}", {"expected": {"a": "it's"}}).value == 1


@pytest.mark.parametrize(("listing", "score"), [("a\ntest.py\n", 1), ("test.py.bak", 0), ("mytest.py", 0)])
def test_a_listed_name_must_be_whole(listing, score):
    assert judge("is_extension_installed", listing, {"type": "contain", "expected": "test.py"}).value == score


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("https://WWW.Example.com:443/", True),
        ("https://www.example.co.uk", True),
        ("https://example.com.co", True),
        ("https://www.example.io", False),
        ("https://example.org", False),
        ("https://example.com.example.de", False),
        ("https://example.com:8443", False),
        ("http://example.com", False),
        ("https://[", False),
    ],
)
def test_addresses(other, same):
    assert same_url("https://example.com", other) == same


def test_only_other_machines_take_a_network():
    local = [
        "http://localhost:8000/a",
        "http://127.0.0.1/",
        "http://me:pw@LocalHost",
        "file:///a",
        "chrome://settings",
    ]
    assert not any(map(is_remote, local))
    assert is_remote("https://localhost.example.com/")


def test_a_commented_vlc_setting_is_not_set(tmp_path):
    vlcrc = save(tmp_path / "vlcrc", "[qt]\n#qt-max-volume=200\n")
    assert judge("check_qt_max_volume", vlcrc, {"expected_qt_max_volume": 200}).value == 0
    assert judge("check_qt_max_volume", vlcrc, {"expected_qt_max_volume": "125"}).value == 1


@pytest.mark.parametrize(
    ("lines", "score"),
    [
        (['user_pref("a.b", 2);', '  user_pref("a.b", 1);'], 1),
        (['user_pref("a.b", 1);', 'user_pref("a.b", 2);'], 0),
        (['user_pref("a-b", 1);', 'user_pref("a.b.c", 1);', '// user_pref("a.b", 1);'], 0),
    ],
)
def test_a_thunderbird_setting_is_the_last_line_of_exactly_its_name(tmp_path, lines, score):
    prefs = save(tmp_path / "prefs.js", "\n".join(lines))
    rules = {"expect": {"a.b": {"method": "eq", "ref": 1}}}
    assert judge("check_thunderbird_prefs", prefs, rules).value == score


def test_a_page_may_come_from_another_version_of_its_exporter(tmp_path):
    page = '<head><meta name="generator" content="{}"></head><p id=a class=b>{}</p>'
    gold = save(tmp_path / "gold.html", page.format("7.3", "one"))
    assert judge("compare_htmls", save(tmp_path / "a.html", page.format("7.4", "one")), gold).value == 1
    score = judge("compare_htmls", save(tmp_path / "a.html", page.format("7.3", "two")), gold)
    assert (score.value, ">two</p>" in score.reason) == (0, True)


def test_any_action_of_a_filter_counts(tmp_path):
    lines = ['name="A"', 'action="Forward"', 'actionValue="b@example.com"', 'action="Mark read"']
    filters = save(
        tmp_path / "f.dat", "\n".join([*lines, r'condition="OR (subject,is,\"a)b\") OR (to,is,c)"'])
    )
    wanted = {"action": "Forward", "condition": ['OR (subject,is,"a)b")', "OR (to,is,c)"]}
    assert judge("check_thunderbird_filter", filters, {"expect": [wanted]}).value == 1
    assert judge("check_thunderbird_filter", filters, {"unexpect": [{"action": "Mark read"}]}).value == 0


@pytest.mark.parametrize("sql", ["DELETE FROM t", "ATTACH '{folder}/new' AS other", "SELEC 1"])
def test_a_query_can_only_read(tmp_path, sql):
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
    with pytest.raises(TaskError, match="one SELECT"):
        judge("run_sqlite3", tmp_path / "db", {"sql": sql.format(folder=tmp_path)})
    assert judge("run_sqlite3", tmp_path / "db", {"sql": "SELECT n FROM t"}).value == 1
    assert [file.name for file in tmp_path.iterdir()] == ["db"]


@pytest.mark.parametrize("schema", [b"TABLE t (,)", b"TABL\xff t (n)"])
def test_a_corrupt_schema_is_not_the_fault_of_the_query(tmp_path, schema):
    file = tmp_path / "db"
    with closing(sqlite3.connect(file)) as database:
        database.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
    file.write_bytes(file.read_bytes().replace(b"TABLE t (n)", schema))
    assert judge("run_sqlite3", file, {"sql": "SELECT n FROM t"}).value == 0


@pytest.mark.parametrize("value", ["!!bool maybe", "!!timestamp x", '!!int ""'])
def test_yaml_whose_value_does_not_fit_its_tag_scores_zero(tmp_path, value):
    rules = {"expect": [{"key": ["a"], "method": "eq", "ref": 1}]}
    score = judge("check_json", save(tmp_path / "a.yaml", f"a: {value}"), rules, {"is_yaml": True})
    assert (score.value, "is not YAML" in score.reason) == (0, True)


def test_one_place_counts_once(tmp_path):
    from docx import Document

    document = Document()
    document.add_paragraph("Oslo Oslo Oslo")
    document.save(tmp_path / "a.docx")
    score = judge("fuzzy_place_math", tmp_path / "a.docx", {"expected": ["Oslo", "Rome", "Bern"]})
    assert score.value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("phrase", "day"),
    [
        ("tomorrow", "2026-04-30"),
        ("10th next month", "2026-05-10"),
        ("this Saturday", "2026-05-02"),
        ("next Wednesday", "2026-05-06"),
        ("next Friday", "2026-05-01"),
        ("next week Friday", "2026-05-08"),
        ("first monday eight months later", "2026-12-07"),
        ("first monday nine months later", "2027-01-04"),
    ],
)
def test_relative_days_from_a_wednesday_in_april(phrase, day):
    assert resolve(phrase, date(2026, 4, 29)) == date.fromisoformat(day)


@given(st.dates(date(2020, 1, 1), date(2040, 1, 1)))
def test_next_monday_to_next_friday_is_one_working_week(today):
    start, end = Span.model_validate({"from": "next Monday split", "to": "next Friday split"}).days(today)
    assert (start.weekday(), (end - start).days, 1 <= (start - today).days <= 7) == (0, 4, True)


def test_a_day_is_filled_in():
    templates = ["{DoW}, {Month} {Day0D}, {Year}", "{month}-{MonthFull}-{MonthD}-{Month0D}-{DayD}-{other}"]
    assert fill(templates, date(2026, 3, 2)) == ["Mon, Mar 02, 2026", "march-March-3-03-2-{other}"]
