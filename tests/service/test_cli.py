import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from illocute import Rejected, Tagger
from illocute.events import Place
from illocute_stream.cli.output import Output
from tests.support.deployment import EXAMPLE, as_lines, environment, illocute, json_lines
from tests.support.samples import traffic

HELLO = b'{"conversation_id": "c", "text": "Hello. How do I pay?"}'


def test_tag_prints_events_in_input_order_and_the_same_ones_on_a_replay():
    first, second = illocute("tag", EXAMPLE), illocute("tag", EXAMPLE)
    events, messages = json_lines(first.stdout), json_lines(EXAMPLE.read_bytes())
    assert (first.returncode, first.stderr, first.stdout) == (0, b"", second.stdout)
    said = "".join(event["text"] for event in events if event["type"] == "tag")
    assert "".join(said.split()) == "".join("".join(message["text"] for message in messages).split())
    ended = [event["conversation_id"] for event in events if event.get("final")]
    assert sorted(ended) == sorted({message["conversation_id"] for message in messages})


def test_a_bad_line_is_rejected_with_its_place_and_the_rest_goes_on():
    done = illocute("tag", "--no-split", "-", stdin=b"\xef\xbb\xbf" + HELLO + b"\r\n\r\nhunter2\n" + HELLO)
    events = json_lines(done.stdout)
    assert [event["type"] for event in events] == ["tag", "rejected", "tag", "revision"]
    assert (done.returncode, events[1]["file"], events[1]["line"]) == (1, "-", 3)
    assert b"hunter2" not in done.stdout + done.stderr


def test_a_mapped_table_is_saved_with_a_progress_bar_and_its_rejections_on_the_terminal(tmp_path):
    rows = "".join(f"{number};04/03/2026;Thanks for the quick answer{' ' * 300}\n" for number in range(300))
    (tmp_path / "in.csv").write_text(f"Fall;Date;Worte\n{rows}hunter2\n")
    flags = ["--column", "text=Worte", "--column", "conversation_id=Fall", "--date-order", "dmy", "-o", "out.csv"]
    command, (screen, terminal) = [sys.executable, "-m", "illocute_stream", "tag", "in.csv", *flags], pty.openpty()
    with subprocess.Popen(command, stderr=terminal, cwd=tmp_path, env=environment() | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:  # Linux ends a terminal with an error
            while chunk := file.read(4096):
                shown += chunk
    assert (process.returncode, b"Reading" in shown, b"rejected in.csv, line 302" in shown) == (1, True, True)
    assert (tmp_path / "out.csv").read_text().count("2026-03-04T00:00:00") == 300


def test_standard_input_is_tagged_as_it_arrives_and_re_decoded_when_quiet(model, tmp_path):
    model.save(tmp_path, "")
    command = [sys.executable, "-m", "illocute_stream", "tag", "-", "--idle-seconds", "0.1", "--redecode-every", "64"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, env=environment(model=tmp_path)) as process:
        process.stdin.write(as_lines([{"conversation_id": "c", "text": "invoice\nok\nno ?\nit\nkernel\nyou\n" * 3}]))
        process.stdin.flush()
        events = [json.loads(process.stdout.readline()) for _ in range(19)]
        assert (events[-1]["type"], events[-1]["final"]) == ("revision", False)
        assert json.loads(process.communicate()[0])["final"]


def test_a_reader_that_goes_away_ends_tag_quietly(tmp_path):
    (tmp_path / "many.jsonl").write_bytes(as_lines(traffic(2000, 10)))
    command = [sys.executable, "-m", "illocute_stream", "tag", tmp_path / "many.jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tag", "absent.jsonl"], b"does not exist"),
        (["tag", "-", "--model", "absent"], b"not a usable model folder"),
        (["tag", "-", "--redecode-every", "0"], b"REDECODE_EVERY"),
        (["send", "-", "--column", "text"], b"FIELD=NAME"),
        (["worker"], b"ILLOCUTE_HASH_KEY"),
    ],
)
def test_a_wrong_call_exits_2_with_its_cause(arguments, cause):
    done = illocute(*arguments)
    assert (done.returncode, cause in done.stderr, b"Traceback" in done.stderr) == (2, True, False)


def test_the_readable_view_keeps_escape_codes_and_markup_as_text(model, capsys):
    hostile = "\x1b]0;title\x07\x9b2J\u202e[bold]x[/bold]"
    events = Tagger(model).tag(hostile, hostile, speaker=hostile)
    Output(as_json=False).write([*events, Rejected.at(Place(file=hostile, line=4), "why")])
    shown = capsys.readouterr().out
    assert not set(shown) & set("\x1b\x07\x9b\u202e")
    assert shown.count(r"\x1b]0;title\x07\x9b2J\u202e[bold]x[/bold]") == 2


def test_the_command_line_and_the_message_types_load_without_torch():
    check = (
        "import sys, illocute, illocute_stream.cli, illocute_stream.broker.sending; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
