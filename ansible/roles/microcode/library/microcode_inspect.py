"""Reads a host's microcode, and judges a blob for it. It writes only beside the blob."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from ansible.module_utils import microcode_rules as rules
from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: microcode_inspect
short_description: Read a host's microcode, and judge a blob for it
description: Fails with the cause if the host could not run the blob.
author: sgxbench
options:
  release: {description: The release's name., type: str, required: true}
  root: {description: Where /proc and /sys are., type: path, default: /}
  blob: {description: The file to judge. BLOB.cpio is made from it., type: path}
  sha256: {description: The checksum that it must have., type: str, default: ""}
  table: {description: The lines of releases.csv., type: list, elements: str, default: []}
  unpin: {description: Whether to judge what would load without a pin., type: bool, default: false}
  may_cross: {description: Whether release 20230214 may be crossed., type: bool, default: false}
"""
EXAMPLES = """
- name: Read the running revision
  microcode_inspect:
    release: "20240312"
"""


def judge(cpu: rules.Cpu, floor: int | None, options: dict[str, Any]) -> dict[str, Any]:
    blob = Path(options["blob"])
    digest = hashlib.sha256(blob.read_bytes()).hexdigest()
    if options["sha256"].strip().lower() not in ("", digest):
        raise rules.RefusalError(f"its SHA-256 is {digest}, not '{options['sha256']}'")
    revision = rules.revision_in(cpu, blob)
    if revision is None:
        raise rules.RefusalError(f"it has no blob for this CPU ({cpu.signature}; {cpu.selector})")
    for release, _, signature, known, *_ in (line.split(",") for line in options["table"]):
        if (release, signature) == (options["release"], cpu.signature) and known != hex(revision):
            raise rules.RefusalError(f"the blob is {revision:#x}, but that release has {known}")
    rules.check_revision(cpu, revision, floor, may_cross=options["may_cross"])
    rules.iucode_tool(cpu, "--overwrite", f"--write-earlyfw={blob}.cpio", "-tb", blob)
    images = rules.initramfs_images(Path("/boot"))
    stale = [str(image) for image in images if rules.revision_in(cpu, image, "r") != revision]
    return {"revision": hex(revision), "sha256": digest, "stale": stale}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "release": {"type": "str", "required": True},
            "root": {"type": "path", "default": "/"},
            "blob": {"type": "path"},
            "sha256": {"type": "str", "default": ""},
            "table": {"type": "list", "elements": "str", "default": []},
            "unpin": {"type": "bool", "default": False},
            "may_cross": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    try:
        cpu = rules.read_cpu(Path(module.params["root"]))
        floor = rules.bios_revision(cpu, module.run_command(["dmesg"])[1])
        if module.params["unpin"]:
            root, may_cross = Path(module.params["root"]), module.params["may_cross"]
            rules.check_unpinned(cpu, root, floor, may_cross=may_cross)
        module.exit_json(
            signature=cpu.signature,
            running=",".join(map(hex, cpu.running)),
            floor="unknown" if floor is None else hex(floor),
            **(judge(cpu, floor, module.params) if module.params["blob"] else {}),
        )
    except rules.RefusalError as cause:
        release = module.params["release"]
        work = "remove the pin" if module.params["unpin"] else f"pin release {release}"
        module.fail_json(msg=f"cannot {work}: {cause}")


if __name__ == "__main__":
    main()
