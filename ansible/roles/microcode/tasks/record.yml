---
- name: Keep the BIOS's revision
  when: microcode_seen.new_record | default({}) != {}
  block:
    - name: Make the folder for the BIOS's revision
      ansible.builtin.file:
        path: "{{ microcode_record | dirname }}"
        state: directory
        mode: "0755"

    - name: Record the BIOS's revision
      ansible.builtin.copy:
        content: "{{ microcode_seen.new_record | to_nice_json }}\n"
        dest: "{{ microcode_record }}"
        mode: "0644"
