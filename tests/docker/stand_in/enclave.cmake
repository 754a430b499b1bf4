# In place of cmake/enclave.cmake: two empty drivers, which find their libraries as the real ones do.
set(sdk "$ENV{SGX_SDK}")
set(suffix_simulation _sim)
file(WRITE "${PROJECT_BINARY_DIR}/empty.cpp" "int main() {}\n")
foreach(mode hardware simulation)
  add_executable(sgxbench-enclave-${mode} "${PROJECT_BINARY_DIR}/empty.cpp")
  target_link_options(sgxbench-enclave-${mode} PRIVATE "-L${sdk}/lib64" LINKER:--no-as-needed)
  target_link_libraries(sgxbench-enclave-${mode} PRIVATE -lsgx_urts${suffix_${mode}})
  install(TARGETS sgxbench-enclave-${mode} DESTINATION sgxbench/bin)
endforeach()
target_link_options(sgxbench-enclave-simulation
  PRIVATE "-Wl,-rpath=${sdk}/sdk_libs" "LINKER:--disable-new-dtags")
