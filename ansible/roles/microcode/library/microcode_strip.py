"""Takes the microcode out of each initramfs, and keeps the original for files/restore-initramfs."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from ansible.module_utils import microcode_formats as formats
from ansible.module_utils import microcode_rules as rules
from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: microcode_strip
short_description: Take the microcode out of each initramfs
description: Each original stays in /boot, with sgxbench- before its name.
author: sgxbench
"""
EXAMPLES = """
- name: Take the microcode out
  microcode_strip:
"""


def strip(image: Path) -> None:
    """At every moment the image is whole, so the host can boot."""
    whole = image.read_bytes()
    if (stripped := formats.without_microcode(whole)) == whole:
        return
    original, draft = image.with_name(f"sgxbench-{image.name}"), image.with_name("sgxbench-draft")
    draft.touch(0o600)
    draft.write_bytes(stripped)
    # With the original's time, by which one that was rebuilt since is told from it.
    shutil.copystat(image, draft)
    original.unlink(missing_ok=True)
    os.link(image, original)
    os.sync()
    draft.replace(image)


def main() -> None:
    module = AnsibleModule(argument_spec={})
    try:
        for image in rules.initramfs_images(Path("/boot")):
            strip(image)
    except (rules.RefusalError, OSError, ValueError) as cause:
        module.fail_json(msg=f"cannot make an initramfs without microcode: {cause}")
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
