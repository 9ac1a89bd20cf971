"""Prometheus's rules, by promtool."""

import re
import subprocess
from string import Template

import pytest
import yaml
from deploy.dashboards.conversations import DRIFT_ALARM
from deploy.dashboards.panels import firing
from deploy.stack import ROOT

FOLDER = ROOT / "deploy/prometheus"
CASES = sorted(FOLDER.glob("tests/*.yml"))
CHECKS = [
    check
    for path in CASES
    for case in yaml.safe_load(path.read_text())["tests"]
    for check in case.get("alert_rule_test", ())
]
ALERTS = {
    rule["alert"]: rule
    for path in FOLDER.glob("rules/*.yml")
    for group in yaml.safe_load(path.read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
}


def promtool(*arguments, stdin=None):
    done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_configuration_is_valid():
    # A full check would look for the token's file, which only the container has.
    promtool("check", "config", "--syntax-only", FOLDER / "prometheus.yml")


@pytest.mark.parametrize("cases", CASES, ids=lambda path: path.stem)
def test_rules_give_what_was_worked_out_by_hand(cases):
    promtool("test", "rules", cases)


def test_every_alert_is_shown_firing_and_not_firing():
    shown = {(check["alertname"], bool(check["exp_alerts"])) for check in CHECKS}
    assert shown == {(name, fires) for name in ALERTS for fires in (True, False)}


def test_every_alert_says_what_to_do_and_is_documented():
    page = (ROOT / "docs/monitoring.md").read_text()
    assert [name for name, rule in ALERTS.items() if not rule["annotations"].get("action") or name not in page] == []


def test_the_dashboard_lists_every_alert_that_fires():
    [target] = firing("Illocute.*").build().targets
    listed = Template(re.search(r'job=~?"(.+?)"', target.expr)[1])
    for check in CHECKS:
        for job in (alert["exp_labels"]["job"] for alert in check["exp_alerts"]):
            assert re.fullmatch(listed.substitute(job=job.removesuffix("-gateway")), job), check["alertname"]


def test_the_dashboard_marks_the_drift_at_which_the_rule_fires():
    assert f"drift > {DRIFT_ALARM}\n" in ALERTS["IllocuteActsDrifting"]["expr"]
