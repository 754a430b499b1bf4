---
# First, so that the nightly refuses a host on which the rest was cut short.
- name: Declare the revision
  ansible.builtin.include_role:
    name: declare
  vars:
    declare_facts:
      microcode: "{{ microcode_host.revision }}"

- name: Record the release
  ansible.builtin.copy:
    content: "{{ microcode_name }}\n"
    dest: "{{ microcode_release_file }}"
    mode: "0644"

# The module copy takes only text from a variable.
- name: Keep the blob as the kernel's early loader wants it
  ansible.builtin.shell:
    cmd: base64 -d >{{ microcode_archive }}.new && mv {{ microcode_archive }}.new {{ microcode_archive }}
    stdin: "{{ microcode_host.archive }}"
  changed_when: true
  when: microcode_host.archive != ''

- name: Add it to every initramfs from now on
  ansible.builtin.template:
    src: hook.j2
    dest: "{{ microcode_hook }}"
    mode: "0755"
  when: not microcode_host.hooked

# Holding the package would not do: its hook also reads /usr/share/misc/intel-microcode*.
- name: Set aside the hook of the package intel-microcode, in this and any later version
  community.general.dpkg_divert:
    path: "{{ microcode_package_hook }}"
    divert: "{{ microcode_diverted_hook }}"
    rename: true
  when: not microcode_host.hooked

- name: Bring each initramfs up to date
  ansible.builtin.import_tasks: rebuild.yml
  when: microcode_host.stale != []
