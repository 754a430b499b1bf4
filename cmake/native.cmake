# One native driver for each level. Separate programs, because within one the linker could
# give baseline code the AVX-512 copy of an inline function.

find_package(Threads REQUIRED)
file(GLOB harness_sources CONFIGURE_DEPENDS suites/harness/*.cpp)
file(GLOB linux_sources CONFIGURE_DEPENDS suites/harness/linux/*.cpp)
from_suites(host_sources host/*.cpp)
from_suites(native_sources native/*.cpp)

add_library(harness OBJECT ${harness_sources})
add_library(linux OBJECT ${linux_sources} ${host_sources})
add_library(native_platform OBJECT suites/harness/native/platform.cpp)
# Kept apart from the platform, which the enclave drivers link too.
add_library(native_suites INTERFACE)
if(native_sources)
  add_library(native_suite_objects OBJECT ${native_sources})
  target_precompile_headers(native_suite_objects PRIVATE ${common_headers})
  target_sources(native_suites INTERFACE $<TARGET_OBJECTS:native_suite_objects>)
endif()

foreach(level IN LISTS SGXBENCH_LEVELS)
  add_library(kernels_${level} OBJECT ${kernel_sources})
  target_compile_options(kernels_${level} PRIVATE ${flags_${level}})
  target_precompile_headers(kernels_${level} PRIVATE <immintrin.h> ${common_headers})

  add_executable(sgxbench-native-${level} suites/harness/native/main.cpp)
  target_compile_definitions(sgxbench-native-${level} PRIVATE SGXBENCH_LEVEL="${level}")
  target_link_libraries(sgxbench-native-${level}
    PRIVATE harness linux native_platform native_suites kernels_${level} Threads::Threads)
  install(TARGETS sgxbench-native-${level} DESTINATION sgxbench/bin)
endforeach()
