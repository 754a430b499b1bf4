---
# A stage is one reboot, and unlocks the next. A null value leaves its attribute alone.
bios_vendors:
  - manufacturer: Dell
    job: true
    stages:
      - MemOpMode: "{{ 'OptimizerMode' if bios_sgx | bool else none }}"
        NodeInterleave: "{{ 'Disabled' if bios_sgx | bool else none }}"
        SubNumaCluster: "{{ 'Disabled' if bios_sizes_epc | bool else none }}"
        SysProfile: Custom
        LogicalProc: "{{ 'Enabled' if bios_smt | bool else 'Disabled' }}"
      - MemoryEncryption: "{{ 'SingleKey' if bios_sgx | bool else none }}"
        ProcTurboMode: "{{ 'Enabled' if bios_turbo | bool else 'Disabled' }}"
      - IntelSgx: "{{ 'On' if bios_sgx | bool else none }}"
      - PrmrrSize: "{{ bios_epc_gib ~ 'G' if bios_sizes_epc | bool else none }}"

  - manufacturer: Lenovo
    stages:
      - Processors_SNC: "{{ 'Disabled' if bios_sgx | bool else none }}"
        OperatingModes_ChooseOperatingMode: CustomMode
        Processors_HyperThreading: "{{ 'Enabled' if bios_smt | bool else 'Disabled' }}"
      - Processors_UMA_BasedClustering: "{{ 'Disabled' if bios_sgx | bool else none }}"
        Processors_TotalMemoryEncryption: "{{ 'Enabled' if bios_sgx | bool else none }}"
        Processors_TurboMode: "{{ 'Enabled' if bios_turbo | bool else 'Disabled' }}"
      - Processors_SWGuardExtensions: "{{ 'Enabled' if bios_sgx | bool else none }}"
      - Processors_PRMRRSize: "{{ 'PRMRRSize_' ~ bios_epc_gib ~ 'G' if bios_sizes_epc | bool else none }}"

  - manufacturer: HPE
    stages:
      - Numa: "{{ 'Enabled' if bios_sgx | bool else none }}"
        WorkloadProfile: Custom
        ProcHyperthreading: "{{ 'Enabled' if bios_smt | bool else 'Disabled' }}"
      - Tme: "{{ 'Enabled' if bios_sgx | bool else none }}"
        ProcTurbo: "{{ 'Enabled' if bios_turbo | bool else 'Disabled' }}"
      - SgxEnable: "{{ 'Enabled' if bios_sgx | bool else none }}"
        SgxPrmrrSize: "{{ bios_epc_gib ~ 'Gb' if bios_sizes_epc | bool else none }}"

bios_sizes_epc: "{{ bios_sgx | bool and bios_epc_gib | int > 0 }}"
