"""Containers, clusters and cloud command lines."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.rules.rule import LABELLED, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.lines import Lines


def _terraform(finding: Finding, lines: Lines) -> Finding | None:
    """The title stands above the place, and the sentence that names the cause below it."""
    titles = (line for line in lines.before(finding.index, 4) if line.startswith("Error: "))
    finding.headline = next(titles, "")
    finding.message = finding.headline.removeprefix("Error: ")
    sentences = (line for line in lines.after(finding.index, 8) if line[0].isupper())
    return finding.extend(next(sentences, "")) if finding.headline else None


RULES = (
    Rule(
        "docker.no-daemon",
        ("connect to the Docker daemon", "connect to the docker API"),
        r"(?!.*permission denied).{0,200}(?:Cannot|failed to) connect to the [Dd]ocker",
        kind="docker",
        says="Cannot connect to the Docker daemon",
        meaning=m.SERVICE,
    ),
    Rule(
        "docker.daemon",
        ("Error response from daemon: ",),
        # The endpoint is named after the container, which is often named at random.
        r"(?:docker: )?Error response from daemon: (?:.{1,200} on endpoint \S+ \(\w+\): )?"
        r"(?P<message>.+)",
        kind="docker",
    ),
    Rule(
        "kubernetes.server",
        ("\nError from server",),
        r"Error from server(?: \((?P<kind>\w{1,40})\))?: (?P<message>.+)",
        otherwise=m.INVALID,
    ),
    Rule(
        "aws.operation",
        ("An error occurred (",),
        r"(?:\S{1,80}:? ){0,3}An error occurred \((?P<kind>[\w.]{1,80})\) when calling the "
        r"(?P<subject>\w{1,80}) operation(?: \([^)]{1,40}\))?: (?P<text>.+)",
        says="{subject}: {text}",
        otherwise=m.INVALID,
    ),
    Rule(
        "terraform.error",
        ("\non ",),
        r"on (?P<file>\S{1,300}\.tf(?:vars)?) line \d",
        rank=LABELLED + 5,
        otherwise=m.BUILD,
        read=_terraform,
    ),
)
