---
- name: Make the folder of the declared state
  ansible.builtin.file:
    path: "{{ declare_file | dirname }}"
    state: directory
    mode: "0755"

- name: Look for the declared state
  ansible.builtin.stat:
    path: "{{ declare_file }}"
  register: declare_found

- name: Read the declared state
  ansible.builtin.slurp:
    src: "{{ declare_file }}"
  register: declare_before
  when: declare_found.stat.exists

- name: Write the declared state
  ansible.builtin.copy:
    dest: "{{ declare_file }}"
    content: "{{ merged | dict2items | selectattr('value') | items2dict | to_nice_json }}\n"
    mode: "0644"
  vars:
    merged: >-
      {{ (declare_before.content | b64decode | from_json if declare_found.stat.exists else {})
         | combine(declare_facts) }}
