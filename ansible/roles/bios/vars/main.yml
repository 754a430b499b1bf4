---
# In a chain, each stage unlocks the next. One reboot takes every chain a stage further.
# A null value leaves its attribute alone.
#
# The names and values are from captures of each vendor's registry, but for these. Dell's IntelSgx=On
# is only in the registry's help. HPE's sizes follow the spelling of its 2Gb, and its OsControl is from
# a server with AMD CPUs.
bios_vendors:
  - manufacturer: Dell
    job: true
    chains:
      - - MemOpMode: "{{ 'OptimizerMode' if bios_sgx | bool else none }}"
          NodeInterleave: "{{ 'Disabled' if bios_sgx | bool else none }}"
          SubNumaCluster: "{{ 'Disabled' if bios_sizes_epc | bool else none }}"
          MemoryEncryption: "{{ 'SingleKey' if bios_sgx | bool else none }}"
        - IntelSgx: "{{ 'On' if bios_sgx | bool else none }}"
        - PrmrrSize: "{{ bios_epc_gib ~ 'G' if bios_sizes_epc | bool else none }}"
          SgxLeWr: "{{ 'Enabled' if bios_sgx | bool else none }}"
          SgxAutoRegistrationAgent: "{{ 'Enabled' if bios_registers | bool else none }}"
      - - SysProfile: Custom
        - ProcTurboMode: "{{ 'Enabled' if bios_turbo | bool else 'Disabled' }}"
          ProcPwrPerf: "{{ 'OsDbpm' if bios_os_frequency | bool else none }}"
          UncoreFrequency: "{{ 'MaxUFS' if bios_fixed_uncore | bool else none }}"
      - - LogicalProc: "{{ 'Enabled' if bios_smt | bool else 'Disabled' }}"

  # Its registry has no setting for launch control or for registration.
  - manufacturer: Lenovo
    chains:
      - - Processors_SNC: "{{ 'Disabled' if bios_sgx | bool else none }}"
        - Processors_UMA_BasedClustering: "{{ 'Disabled' if bios_sgx | bool else none }}"
          Processors_TotalMemoryEncryption: "{{ 'Enabled' if bios_sgx | bool else none }}"
        - Processors_SWGuardExtensions: "{{ 'Enabled' if bios_sgx | bool else none }}"
        - Processors_PRMRRSize: "{{ 'PRMRRSize_' ~ bios_epc_gib ~ 'G' if bios_sizes_epc | bool else none }}"
      - - OperatingModes_ChooseOperatingMode: CustomMode
        - Processors_TurboMode: "{{ 'Enabled' if bios_turbo | bool else 'Disabled' }}"
          Processors_CPUPstateControl: "{{ 'Legacy' if bios_os_frequency | bool else none }}"
      - - Processors_HyperThreading: "{{ 'Enabled' if bios_smt | bool else 'Disabled' }}"
          Processors_UncoreFrequencyScaling: "{{ 'Disabled' if bios_fixed_uncore | bool else none }}"

  - manufacturer: HPE
    # No capture lists the policy's values, so it is written only if the BMC lists this one.
    # Linux must be able to write the launch enclave's key hash. The capture allows those writes, and
    # yet has the policy IntelLocked. Which of the two wins is not known, so both are opened.
    if_listed: [SgxLaunchControlPolicy]
    chains:
      - - Numa: "{{ 'Enabled' if bios_sgx | bool else none }}"
          Tme: "{{ 'Enabled' if bios_sgx | bool else none }}"
        - SgxEnable: "{{ 'Enabled' if bios_sgx | bool else none }}"
          SgxPrmrrSize: "{{ bios_epc_gib ~ 'Gb' if bios_sizes_epc | bool else none }}"
          SgxLePublicKeyWriteEnable: "{{ 'Enabled' if bios_sgx | bool else none }}"
          SgxLaunchControlPolicy: "{{ 'Unlocked' if bios_sgx | bool else none }}"
          SgxAutoMpRegistrationAgent: "{{ 'Enabled' if bios_registers | bool else none }}"
      - - WorkloadProfile: Custom
        - ProcTurbo: "{{ 'Enabled' if bios_turbo | bool else 'Disabled' }}"
          PowerRegulator: "{{ 'OsControl' if bios_os_frequency | bool else none }}"
          UncoreFreqScaling: "{{ 'Maximum' if bios_fixed_uncore | bool else none }}"
      - - ProcHyperthreading: "{{ 'Enabled' if bios_smt | bool else 'Disabled' }}"

bios_sizes_epc: "{{ bios_sgx | bool and bios_epc_gib | int > 0 }}"
bios_registers: "{{ bios_sgx | bool and bios_auto_registration | bool }}"
