"""Boots a host through microcode releases, and brings home one checked run from each boot."""

from __future__ import annotations

import json
import re
import tempfile
import time
import uuid
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sgxbench.definitions import load_catalogue
from sgxbench.errors import UsageError, WorkError
from sgxbench.formats.readers import read_file
from sgxbench.formats.source import Options
from sgxbench.host.environment import _REHEARSAL
from sgxbench.microcode.releases import Releases
from sgxbench.microcode.revisions import parse_revision, spelled
from sgxbench.operating import _suites
from sgxbench.operating._images import TOO_OLD_TO_REHEARSE, with_image
from sgxbench.operating._places import Place
from sgxbench.operating.declared import DECLARED, PIN, SWEEP_MARK, drift, parse_declared
from sgxbench.operating.remote import RemoteHost, plain_word
from sgxbench.operating.sweep_state import Boot, Plan, State, StateFile, balanced_order
from sgxbench.quantities import counted
from sgxbench.records import Case, Run, RunResults, _Steering
from sgxbench.running.planning._request import cases_json, planned_cases
from sgxbench.store import Store

# A reboot would cut short a run that is under way, so this waits for the lock that a run holds.
_AWAIT_A_RUN = "[ ! -e /tmp/sgxbench.lock ] || flock 0 </tmp/sgxbench.lock"
_BOOT_ID = "/proc/sys/kernel/random/boot_id"
_RELEASED_ROUNDS = 2
_SETTLE_SECONDS = 120
_PATIENCE = 3
_PROGRAM = "program."
_AWAIT_QUIET = Path(__file__).with_name("await_quiet.sh").read_text("utf-8")


def release_name(text: str) -> str:
    """`20240312`, also from `2024-03-12` or Intel's tag `microcode-20240312`."""
    pattern = r"(?:microcode-)?([0-9]{4})[-/.]?([0-9]{2})[-/.]?([0-9]{2})([a-z]|-rev[0-9])?"
    if not (parts := re.fullmatch(pattern, text.strip().lower())):
        raise UsageError(f"{text!r} is not one of Intel's microcode releases, such as 20240312")
    return "".join(parts.groups(""))


def _require_loadable(revisions: Mapping[str, str], facts: Mapping[str, str]) -> None:
    floor = parse_revision(facts.get("bios_microcode", "")) or 0
    for name, revision in revisions.items():
        if int(revision, 16) < floor:
            raise UsageError(
                f"{name} has {revision}, which is below the BIOS's {floor:#x}, and Linux never "
                "loads an older revision: sweep later releases, or install an older BIOS"
            )


def _require_distinct(revisions: Mapping[str, str]) -> None:
    first_with: dict[str, str] = {}
    for name, revision in revisions.items():
        if (other := first_with.setdefault(revision, name)) != name:
            raise UsageError(f"{name} and {other} are both {revision} on this CPU")


def _require_same_programs(state: State, run: Run) -> None:
    """No further boot would mend it, so this ends the sweep, and the run is not kept."""
    programs = {name: v for name, v in run.environment.items() if name.startswith(_PROGRAM)}
    for name, digest in programs.items():
        if (first := state.programs.get(name, digest)) != digest:
            raise WorkError(
                f"the program of {name.removeprefix(_PROGRAM)} changed between boots, from {first} "
                f"to {digest}, and a release would get the blame. Put the first one back, or begin "
                f"anew after `sgxbench sweep --host {run.host} --abandon`"
            )
    state.programs |= programs


@dataclass(frozen=True)
class Sweeper:
    host: RemoteHost
    file: StateFile
    say: Callable[[str], None]
    settle_seconds: int = _SETTLE_SECONDS
    image: str | None = None
    """None is what provisioning chose."""

    def begin(self, plan: Plan, known: Releases) -> State:
        """Refuses what it can before the first reboot, and changes nothing on the host."""
        self._await_a_run()
        diagnosis = self._diagnosis()
        if "rehearsal" not in diagnosis and self.host.read(_REHEARSAL) is not None:
            raise UsageError(TOO_OLD_TO_REHEARSE)
        facts = diagnosis["environment"]
        if differences := self._drift(facts):
            raise WorkError(f"{self.host.name} has drifted: {'; '.join(differences)}")
        planned = self._rehearse(plan, as_json=plan.rounds is None or plan.headline)
        listed = {each.name: hex(each.revision) for each in known._of_host(facts)}
        revisions = {name: listed[name] for name in plan.releases if name in listed}
        _require_loadable(revisions, facts)
        _require_distinct(revisions)
        for name in plan.releases:
            if name not in revisions:
                self.say(f"{name} is not listed for this CPU: its own file will give its revision")
        # After a sweep that never ended, the pin in force is that sweep's.
        if (pin := self.host.read(SWEEP_MARK)) is None:
            pin = self.host.read(PIN) or ""
        boots = [Boot(release=name) for name in balanced_order(plan.releases, plan.rounds or 0)]
        state = State(plan=plan, original_pin=pin, revisions=revisions, boots=boots)
        state.id, state.planned = str(uuid.uuid4()), planned
        self.file.save(state)
        return state

    def carry_out(self, state: State, store: Store, cases: Collection[Case] = ()) -> None:
        """Makes the boots that are due, for these cases or for all. Raises if the host is lost."""
        if state.next_boot() is not None:
            self.file.save(state)
            self.host.write(SWEEP_MARK, state.original_pin)
        while (index := state.next_boot()) is not None:
            boot = state.boots[index]
            place = f", in round {boot.round}" if boot.round else f" of {len(state.boots)}"
            self.say(f"boot {index + 1}{place}: release {boot.release}")
            started = time.monotonic()
            before = self.host.read(_BOOT_ID)
            try:
                results = self._visit(state, boot, before, cases)
            except (WorkError, UsageError) as error:
                self.say(f"boot {index + 1} failed: {error}")
                boot.failures.append(str(error))
            else:
                _require_same_programs(state, results.run)
                store.add(results)
                boot.run = results.run.uuid
            finally:
                boot.seconds += time.monotonic() - started
                self.file.save(state)

    def restore(self, pin: str) -> None:
        """Puts the pin back, and sees that the host runs what it declares."""
        self.say(f"restoring the original pin: {pin or 'none'}")
        self._await_a_run()
        self.host.pin(pin and plain_word(pin, "the original pin"))
        if (found := self.host.read(PIN) or "") != pin:
            raise WorkError(f"the pin reads {found!r}")
        wanted, running = self._declared().get("microcode"), self._facts()["microcode"]
        if wanted and spelled(wanted) != running:
            raise WorkError(f"the host runs {running}, not {wanted}")
        self.host.remove(SWEEP_MARK)

    @cached_property
    def _place(self) -> Place:
        return Place.on(self.host, self.image)

    def _resumed(self, plan: Plan) -> State | None:
        if (state := self.file.load()) is None:
            return None
        if state.id is None and plan.rounds is None:
            # It began when no --rounds meant two, and the same command must still resume it.
            plan = plan.model_copy(update={"rounds": _RELEASED_ROUNDS})
        confirms = plan.finding and (plan.finding, plan.image) == (
            state.plan.finding,
            state.plan.image,
        )
        if state.plan != plan and not confirms:
            raise UsageError(
                f"{self.host.name} has an unfinished sweep, `{state.plan}`: repeat that to resume "
                f"it, or end it with `sgxbench sweep --host {self.host.name} --abandon`"
            )
        done = sum(bool(boot.run) for boot in state.every_boot)
        count = f"{done} of {len(state.boots)} boots" if plan.rounds else counted(done, "boot")
        self.say(f"resuming, with {count} done")
        return state

    def _put_back(self, pin: str) -> str | None:
        """Restores the pin, or gives an alarm that says why it could not."""
        try:
            self.restore(pin)
        except (WorkError, UsageError, OSError) as error:
            alarm = (
                f"THE PIN OF {self.host.name} IS NOT RESTORED to {pin or 'none'}: {error}. "
                "Bring the host back, and repeat this command"
            )
            self.say(alarm)
            return alarm
        return None

    def _abandon(self) -> bool:
        """Drops an unfinished sweep, unless its pin cannot be restored."""
        self.host.check()
        with self.file.held():
            pin = state.original_pin if (state := self.file.load()) else self.host.read(SWEEP_MARK)
            if pin is None:
                self.say(f"{self.host.name} has no unfinished sweep")
            elif replace(self, image=state.plan.image if state else self.image)._put_back(pin):
                return False
            self.file.forget()
        return True

    def _require_suites(self, own: Collection[str]) -> None:
        """The controller's own, and those that the host was given."""
        place = self._place
        _suites.require(self.host.name, {*own, *place.suites}, place.suites, place.output)

    def _estimate(self, plan: Plan) -> dict[Case, float]:
        """The seconds of each case, if the host can be asked."""
        try:
            self.host.check()
            return planned_cases(text) if (text := self._rehearse(plan, as_json=True)) else {}
        except (UsageError, WorkError) as error:
            self.say(f"{self.host.name} gave no estimate of a run's length: {error}")
            return {}

    def _rehearse(self, plan: Plan, as_json: bool) -> str | None:
        """A dry run. Gives the host's plan, unless its sgxbench is too old to print one."""
        words = [*self._run(plan, self._place.fresh_store()[1]), "--dry-run"]
        trial = self._place.command(*words, *["--json"] * as_json)
        if as_json and trial.status == 2 and "No such option" in trial.err:
            return self._rehearse(plan, as_json=False)
        if trial.status:
            error = UsageError if trial.status == 2 else WorkError
            lacks = re.search("unknown (suite|experiment)", trial.err)
            advice = f"\nIf the suite is your own, {_suites.HOW_TO_PROVISION}" if lacks else ""
            raise error(f"{self.host.name} cannot make this run: {trial.err}{advice}")
        return trial.out if as_json and trial.out else None

    def _await_a_run(self) -> None:
        if self.host.command("sh", "-c", _AWAIT_A_RUN.replace("flock", "flock -n")).status:
            self.say(f"{self.host.name} may be measuring: waiting for that run to end")
            self.host.output("sh", "-c", _AWAIT_A_RUN)

    def _settle(self) -> list[str]:
        """Start-up jobs would compete with the first cases. Gives a warning if they never end."""
        if not self.settle_seconds:
            return []
        longest = int(min(_PATIENCE * self.settle_seconds, self.host.timeout_seconds / 2))
        least = min(self.settle_seconds, longest)
        busy = self.host.output("sh", "-c", _AWAIT_QUIET, "settle", str(least), str(longest))
        return [f"the host had not settled {longest} s after its boot: {busy}"] if busy else []

    def _visit(
        self, state: State, boot: Boot, before: str | None, cases: Collection[Case]
    ) -> RunResults:
        self._await_a_run()
        release, started = boot.release, time.monotonic()
        self.host.pin(release)
        # The playbook leaves alone a host that already runs the release, as in B B.
        if (boot_id := self.host.read(_BOOT_ID)) == before:
            self.host.reboot()
            if (boot_id := self.host.read(_BOOT_ID)) == before:
                raise WorkError("the host did not reboot")
        if (pin := self.host.read(PIN)) != release:
            raise WorkError(f"the pin reads {pin!r} after {self.host.playbook.name}")
        if unsettled := self._settle():
            self.say(f"warning: {unsettled[0]}")
        facts = self._facts()
        wanted = state.revisions.get(release) or spelled(self._declared().get("microcode", "none"))
        if facts["microcode"] != wanted:
            raise WorkError(f"the host runs {facts['microcode']}, not {wanted}")
        _require_distinct(state.revisions | {release: wanted})
        if differences := self._drift(facts):
            raise WorkError(f"the host has drifted: {'; '.join(differences)}")
        state.revisions[release] = wanted
        booted = time.monotonic()
        results = self._measure(state, cases)
        boot.run_seconds = time.monotonic() - booted
        if self.host.read(_BOOT_ID) != boot_id:
            raise WorkError("the host rebooted during the run")
        if (recorded := results.run.environment.get("microcode")) != wanted:
            raise WorkError(f"the run records {recorded}, not {wanted}")
        steering = _Steering(sweep=state.id, sweep_boot_seconds=round(booted - started, 3))
        if state.plan.rounds is None:
            steering = replace(steering, sweep_rule="sequential", sweep_round=boot.round)
        run = replace(results.run, warnings=(*results.run.warnings, *unsettled))
        return replace(results, run=run._steered(steering))

    def _measure(self, state: State, cases: Collection[Case]) -> RunResults:
        (stored, db), plan = self._place.fresh_store(), state.plan
        if cases and not state.planned:
            # The host's sgxbench can choose experiments, but no cases.
            names = sorted({plain_word(case.experiment, "an experiment") for case in cases})
            plan = plan.model_copy(update={"experiments": names})
        words, files = self._run(plan, db), [stored, f"{stored}-wal", f"{stored}-shm"]
        if cases and state.planned:
            files.append(f"{stored}.cases.json")
            self.host.write(files[-1], cases_json(cases))
            words += ["--cases", f"{db}.cases.json"]
        reply = self._place.command(*words)
        # With status 1 some cases failed. The others are evidence, and compare sees the gaps.
        if reply.status not in (0, 1):
            raise WorkError(f"the run ended with status {reply.status}: {reply.err[-500:]}")
        exported = self._place.output("export", "--db", db)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run.jsonl")
            path.write_text(f"{exported}\n", encoding="utf-8")
            every_run = read_file(path, load_catalogue(), Options()).runs
        # No microcode moves a model.
        runs = [each for each in every_run if each.run.source != "modelled"]
        if (
            len(runs) != 1
            # Of a few chosen cases all may fail, and that is evidence too.
            or not (runs[0].samples or (cases and runs[0].gaps))
            or runs[0].run.status in ("running", "interrupted")
        ):
            raise WorkError(f"the run did not finish: {reply.err[-500:]}")
        if reply.status:
            self.say(f"some cases failed: {reply.err[-500:]}")
        if self._place.is_container:
            runs = with_image(runs, lambda: self._place.output("--describe"))
        with suppress(WorkError):
            self.host.command("rm", "-f", *files)
        return runs[0]

    def _run(self, plan: Plan, db: str) -> list[str]:
        options = ["--profile", plan.profile, "--host", self.host.name, "--db", db]
        options += [word for name in plan.experiments for word in ("--experiment", name)]
        return ["run", *plan.suites, "--tag", "sweep", *options]

    def _facts(self) -> dict[str, str]:
        return dict(self._diagnosis()["environment"])

    def _diagnosis(self) -> dict[str, Any]:
        report = self._place.output("doctor", "--json")
        try:
            found = json.loads(report)
            return {**found, "environment": dict(found["environment"])}
        except (ValueError, LookupError, TypeError):
            raise WorkError(f"`sgxbench doctor` printed {report[:80]!r}") from None

    def _declared(self) -> dict[str, str]:
        return parse_declared(self.host.read(DECLARED) or "{}", DECLARED)

    def _drift(self, facts: dict[str, str]) -> list[str]:
        """In anything but microcode, which the sweep sets."""
        return drift({k: v for k, v in self._declared().items() if k != "microcode"}, facts)
