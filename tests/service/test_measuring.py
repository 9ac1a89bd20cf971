"""`evaluate`, `explain` and `agreement`, as commands, and the report in a browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.deployment import as_lines, illocute, json_lines

MARKUP = "<img src=x onerror=document.title=1>\x1b[2J"
ROWS = [
    {"conversation_id": number, "speaker": speaker, "text": text, "act": act}
    for number in range(3)
    for speaker, text, act in [
        ("ana", "Hello!", "greeting"),
        ("ana", "Please send me the invoice for the refund.", "request"),
        ("bo", "Thank you!", MARKUP if number else "thanks"),
    ]
]


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluated")
    (folder / "rows.jsonl").write_bytes(as_lines(ROWS))
    done = illocute("evaluate", folder / "rows.jsonl", "--report", folder / "report.html")
    assert done.returncode == 0, done.stderr
    return folder, done.stdout.decode()


def test_evaluate_prints_both_labellings_and_nothing_a_terminal_would_obey(evaluated):
    _, printed = evaluated
    assert [line.split()[:2] for line in printed.splitlines()[3:5]] == [["live", "77.8"], ["re-decoded", "77.8"]]
    assert "\x1b" not in printed
    assert "count as wrong: <img" in printed


def test_the_report_is_whole_by_itself_and_labels_stay_text(evaluated, page):
    report, requests = evaluated[0] / "report.html", []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    expect(page.locator("#summary tr").nth(1)).to_contain_text("77.8")
    expect(page.locator(".matrix").first.get_by_title("request as request: 3")).to_have_text("100")
    expect(page.locator("svg circle").first).to_be_visible()
    expect(page.locator("#topics")).to_contain_text("request")
    expect(page.locator("#acts")).to_contain_text("<img src=x")
    assert (requests, page.locator("img").count()) == ([report.as_uri()], 0)
    assert "Please send" not in report.read_text()


def test_evaluate_gives_json_for_the_rows_asked_for(evaluated):
    done = illocute("evaluate", evaluated[0] / "rows.jsonl", "--json", "--unpunctuated", "--where", "speaker=ana")
    result = json.loads(done.stdout)
    assert (result["utterances"], result["live"]["accuracy"], result["redecoded"]["kappa"]) == (6, 1, 1)


def test_a_report_never_overwrites_the_data(evaluated):
    rows = evaluated[0] / "rows.jsonl"
    assert illocute("evaluate", rows, "--report", rows).returncode == 2
    assert rows.read_bytes() == as_lines(ROWS)


def test_explain_reads_its_arguments_as_a_conversation():
    first, second = json_lines(illocute("explain", "please send it", "ok", "--json").stdout)
    assert (first["act"], second["act"]) == ("request", "accept")
    assert [word["text"] for word in first["words"]] == ["[start]", "please", "send", "it", "[end]"]


def test_agreement_has_its_figures_at_the_top_unless_there_are_several_dimensions(tmp_path):
    rows = [
        f"{item},{rater},{label}"
        for item, pair in enumerate(["aa", "ab", "bb", "bb"])
        for rater, label in enumerate(pair)
    ]
    (tmp_path / "one.csv").write_text("\n".join(["item,rater,label", *rows]))
    (tmp_path / "two.csv").write_text(
        "\n".join(["item,rater,label,dimension", *(f"{r},{d}" for d in "xy" for r in rows)])
    )
    one, two = (json.loads(illocute("agreement", tmp_path / name, "--json").stdout) for name in ("one.csv", "two.csv"))
    assert [one[name] for name in ("pa", "pe", "kappa", "z", "p")] == pytest.approx(
        [0.75, 0.53125, 7 / 15, 14 / 15, 0.1753], abs=1e-4
    )
    assert two == {"dimensions": {"x": one, "y": one}}
    assert b"0.750  0.531  0.467" in illocute("agreement", tmp_path / "two.csv").stdout
