# Both replace weak symbols or register themselves, so the linker must take them whole.
list(APPEND trusted_whole_libraries sgx_tswitchless)
list(APPEND untrusted_whole_libraries sgx_uswitchless)
