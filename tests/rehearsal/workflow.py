"""A job of a workflow, as a script for the stand-in of GitHub's runner."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping

import yaml
from guest import Guest
from programs import CHECKOUT, require

_RUNNER = "/var/lib/sgxbench-runner/runner"
_HAND_OVER = """
job=$(runuser -u sgxbench-runner -- mktemp -p {runner} job.XXXXXX)
printf %s {script} >"$job"
timeout 600 sh -c 'until [ -p "$1" ]; do sleep 1; done; echo "$2" >"$1"' - {runner}/jobs "$job"
timeout 1800 sh -c 'until [ -e "$1.status" ]; do sleep 2; done' - "$job"
cat "$job.status" "$job.log"
"""


def script_of(workflow: str, job: str, context: Mapping[str, str]) -> str:
    """`context` has what the steps' expressions name, such as `vars.SGXBENCH_URL`."""

    def value_of(expression: re.Match[str]) -> str:
        terms = [term.strip() for term in expression[1].split("||")]
        understood = all(re.fullmatch(r"'[^']*'|[\w.]+", term) for term in terms)
        require(understood, f"the stand-in for the runner cannot work out {expression[0]}")
        values = (term[1:-1] if term[0] == "'" else context.get(term) for term in terms)
        return next(filter(None, values), "")

    lines = ['export GITHUB_STEP_SUMMARY="$0.summary"']
    text = (CHECKOUT / ".github/workflows" / workflow).read_text()
    for step in yaml.safe_load(text)["jobs"][job]["steps"]:
        require(step.keys() <= {"name", "run", "env"}, f"the stand-in cannot run the step {step}")
        variables = [
            f"{name}={re.sub(r'[$]{{(.*?)}}', value_of, value)}"
            for name, value in step.get("env", {}).items()
        ]
        lines.append(shlex.join(["env", *variables, "bash", "-e", "-c", step["run"]]))
    return "\n".join([*lines, ""])


def run_job(guest: Guest, script: str) -> tuple[int, str]:
    """In the runner's service, so with its user and its limits. Gives the status and the output."""
    said = guest.shell(_HAND_OVER.format(runner=_RUNNER, script=shlex.quote(script)))
    status, _, log = said.partition("\n")
    return int(status), log
