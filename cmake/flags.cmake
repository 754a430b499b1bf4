# The one set of flags with which kernels are compiled, in every setting, and the facts that
# record it.

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  message(FATAL_ERROR "sgxbench needs g++ 11 or later, and found ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "")

set(SGXBENCH_OPTIMISATION -O3 CACHE STRING "The optimisation level; only tests lower it")
set(kernel_flags
  ${SGXBENCH_OPTIMISATION}
  # An enclave needs these, so native code has them too.
  -fPIE -fvisibility=hidden -fstack-protector-strong -U_FORTIFY_SOURCE
  # Without this the SDK's libc++ checks every index, and the host's library does not.
  -DNDEBUG
  # A loop then meets the same instruction-fetch boundaries wherever the linker puts it.
  -falign-functions=64 -falign-loops=32)
# A loop must not become a call to memcpy or memset: the SDK's are slower than glibc's.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND kernel_flags -fno-tree-loop-distribute-patterns)
else()
  list(APPEND kernel_flags -fno-builtin-memcpy -fno-builtin-memset -fno-builtin-memmove)
endif()
add_compile_options(${kernel_flags} -Wall -Wextra -Wconversion -Wshadow)
include_directories("${PROJECT_SOURCE_DIR}/suites" "${PROJECT_BINARY_DIR}")

# suites/harness/linux/cpu.cpp asks the CPU for the same features.
set(SGXBENCH_LEVELS baseline avx2 avx512 CACHE STRING "The instruction-set levels to build")
set(flags_baseline -march=x86-64)
set(flags_avx2 ${flags_baseline} -mavx2 -mbmi -mbmi2 -mpopcnt -mtune=icelake-server)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)

# Parsing these would take most of the build's time.
set(common_headers
  <algorithm> <array> <atomic> <cmath> <functional> <map> <memory> <optional> <span> <stdexcept>
  <string> <vector>)

file(GLOB_RECURSE digested CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
  suites/*.cpp suites/*.hpp suites/*.edl suites/*.lds suites/*.cmake suites/*.py cmake/*.cmake)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${digested})
foreach(path IN LISTS digested)
  file(SHA256 "${PROJECT_SOURCE_DIR}/${path}" digest)
  string(APPEND digests "${digest} ${path}\n")
endforeach()
string(SHA256 suite_code "${digests}")
string(SUBSTRING "${suite_code}" 0 12 suite_code)
string(JOIN " " kernel_flags_text ${CMAKE_CXX_FLAGS} ${kernel_flags})
configure_file(suites/harness/build_facts.hpp.in build_facts.hpp @ONLY)
