import re
import shutil

import yaml
from prometheus_client.parser import text_string_to_metric_families

from oncebitten.fleet.monitor import finding
from oncebitten.fleet.monitor.metrics import GAUGES
from tests.support.deployment import DEPLOY, run
from tests.support.programs import program
from tests.support.reports import SOLVED, report
from tests.support.server import bearing, private_server
from tests.support.watching import fill

FOLDER = DEPLOY / "prometheus"
GROUPS = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"]
RULES = {rule["alert"]: rule for group in GROUPS for rule in group["rules"]}


def test_promtool_accepts_the_config_and_its_rules(tmp_path):
    config = (FOLDER / "prometheus.yaml").read_text().replace("/run/secrets", str(tmp_path))
    (tmp_path / "prometheus.yaml").write_text(config)
    (tmp_path / "metrics_token").touch()
    shutil.copy(FOLDER / "alerts.yaml", tmp_path)
    said = run(program("promtool"), "check", "config", tmp_path / "prometheus.yaml")
    assert f"{len(RULES)} rules found" in said


def test_every_rule_passes_a_unit_test():
    tests = FOLDER / "alerts.test.yaml"
    assert "SUCCESS" in run(program("promtool"), "test", "rules", tests)
    assert set(re.findall(r"Oncebitten\w+", tests.read_text())) == RULES.keys()


def test_every_rule_says_how_bad_it_is_and_what_to_do():
    for rule in RULES.values():
        assert rule["labels"]["severity"] in ("warning", "critical")
        assert rule["annotations"].keys() == {"summary", "next_step"}


def test_the_server_gives_every_series_that_a_rule_asks_for(redis_server):
    fill(redis_server.client, "triggers.builder", 1)
    fill(redis_server.client, "oncebitten:dead:builder", 1)
    redis_server.client.xgroup_create("triggers.builder", "oncebitten", "0")
    with private_server() as server:
        server.send(("COMP-1.md", "builder", report(SOLVED, at=None))).raise_for_status()
        server.client.post("/api/briefing", json={"task": "Build it", "project": "app"})
        scraped = server.client.get("/metrics", headers=bearing(server.new_token("read")))
    text = scraped.raise_for_status().text
    run(program("promtool"), "check", "metrics", input=text)

    families = list(text_string_to_metric_families(text))
    samples = [sample for family in families for sample in family.samples]
    expressions = " ".join(rule["expr"] for rule in RULES.values())
    selectors = re.findall(r"(oncebitten_\w+)(\{.*?\})?", expressions)
    assert len(selectors) > len(RULES)
    for name, labels in selectors:
        wanted = set(re.findall(r'(\w+)="(.*?)"', labels))
        assert any(one.name == name and wanted <= one.labels.items() for one in samples), name
    kinds = {one.labels["kind"] for one in samples if one.name == "oncebitten_findings"}
    checked = finding.COST_KINDS + finding.STREAM_KINDS + finding.LOOP_KINDS
    assert kinds == {*checked, finding.REDIS_UNREADABLE, finding.SPEND_UNREADABLE}

    served = {one.name: set(one.labels) for one in samples}
    for name, (labels, _) in GAUGES.items():
        assert served[f"oncebitten_{name}"] == set(labels)
