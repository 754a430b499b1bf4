---
# Nothing here changes the host, so check mode gives the same verdict as a real run.
- name: Copy the blob from the controller
  ansible.builtin.copy:
    src: "{{ microcode_file }}"
    dest: "{{ microcode_work.path }}/blob"
    mode: "0600"
  check_mode: false
  diff: false
  changed_when: false
  when: microcode_file != ''

- name: Download the blob
  ansible.builtin.get_url:
    url: "{{ microcode_url }}"
    dest: "{{ microcode_work.path }}/blob"
    mode: "0600"
  register: microcode_download
  check_mode: false
  changed_when: false
  failed_when: microcode_download is failed and microcode_download.status_code | default(0) != 404
  when: microcode_file == ''

- name: Refuse a release that has no blob for this CPU
  ansible.builtin.fail:
    msg: >-
      cannot pin release {{ microcode_name }}: there is no such release, or it has no blob for this
      CPU ({{ microcode_host.signature }}), as {{ microcode_url }} is not found
  when: microcode_download.status_code | default(0) == 404

- name: Judge the blob
  microcode_inspect:
    release: "{{ microcode_name }}"
    root: "{{ microcode_root }}"
    blob: "{{ microcode_work.path }}/blob"
    sha256: "{{ microcode_checksum }}"
    table: "{{ lookup('ansible.builtin.file', microcode_table).splitlines() }}"
    may_cross: "{{ microcode_allow_crossing_20230214 }}"
  register: microcode_blob
