"""The project as a newcomer meets it: installed, and as a local stack."""

import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from deploy.stack import HOST, ROOT, is_listening

from tests.support.deployment import EXAMPLE, environment, fetch, illocute, json_lines
from tests.support.servers import free_port
from tests.support.waiting import wait_for


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the files that git does not ignore, as they are now."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(b"\0"):
        if (source := ROOT / name.decode()).is_file():
            (folder / name.decode()).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, folder / name.decode())
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *arguments)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_tags_outside_the_checkout(checkout, tmp_path, source):
    requirement = f"git+{checkout.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, checkout)
        [requirement] = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env", symlinks=True)
    # The dependencies are borrowed, to save installing torch again. A path so added runs no editable install's hook.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = tmp_path / "env/bin/python"
    run(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", "--no-build-isolation", requirement)
    where = run(python, "-c", "import illocute; print(illocute.__file__)", cwd=tmp_path)
    assert Path(where.decode()).is_relative_to(packages)
    events = json_lines(run(tmp_path / "env/bin/illocute", "tag", EXAMPLE, cwd=tmp_path))
    assert {"greeting", "request", "thanks"} <= {event.get("act") for event in events}


def test_the_stack_tags_what_is_sent_and_stops_cleanly(tmp_path):
    web, kafka, redis = free_port(), free_port(), free_port()
    command = [
        sys.executable,
        "deploy/stack.py",
        f"--web-port={web}",
        f"--kafka-port={kafka}",
        f"--redis-port={redis}",
        f"--data={tmp_path}",
    ]
    with subprocess.Popen(command, cwd=ROOT, env=environment(), stdout=subprocess.PIPE, text=True) as stack:
        try:
            assert "Kafka is at" in stack.stdout.readline()
            assert illocute("send", EXAMPLE, kafka=f"{HOST}:{kafka}").returncode == 0
            wait_for(lambda: b'"final":true' in illocute("tail", "--no-follow", kafka=f"{HOST}:{kafka}").stdout, "tags")
            wait_for(lambda: fetch(f"http://{HOST}:{web}/readyz")[0] == 200, "the gateway")
        finally:
            stack.send_signal(signal.SIGINT)
        log = stack.communicate(timeout=60)[0]
    assert (stack.returncode, "worker.1 stopped (rc=0)" in log) == (0, True), log
    assert "web.1 stopped (rc=0)" in log
    assert not any(map(is_listening, [web, kafka, redis]))
