# The enclaves and their drivers, where there is an SGX SDK. Each level's kernels are compiled once,
# and linked both for hardware and for simulation. The collector signs them when it needs them.

set(sdk "$ENV{SGX_SDK}")
if(NOT sdk)
  set(sdk /opt/intel/sgxsdk)
  if(NOT EXISTS "${sdk}")
    message(STATUS "No SGX SDK: building no enclave")
    # An install from a build that had an SDK must not leave its enclaves in use.
    file(WRITE "${PROJECT_BINARY_DIR}/enclaves.json" "null\n")
    install(FILES "${PROJECT_BINARY_DIR}/enclaves.json" DESTINATION sgxbench/bin)
    return()
  endif()
endif()
cmake_path(ABSOLUTE_PATH sdk NORMALIZE)
foreach(part bin/x64/sgx_edger8r bin/x64/sgx_sign include/sgx_error.h pkgconfig/libsgx_urts.pc)
  if(NOT EXISTS "${sdk}/${part}")
    message(FATAL_ERROR "'${sdk}' is not an SGX SDK, as it has no ${part}: correct or unset SGX_SDK")
  endif()
endforeach()

file(STRINGS "${sdk}/pkgconfig/libsgx_urts.pc" sdk_version REGEX "^Version:")
string(REGEX REPLACE "^Version: *" "" sdk_version "${sdk_version}")
string(REGEX REPLACE "([\"\\\\])" "\\\\\\1" sdk_in_json "${sdk}")
file(WRITE "${PROJECT_BINARY_DIR}/enclaves.json"
  "{\"sdk\": \"${sdk_in_json}\", \"version\": \"${sdk_version}\"}\n")
install(FILES "${PROJECT_BINARY_DIR}/enclaves.json" DESTINATION sgxbench/bin)

file(READ "${sdk}/include/sgx_error.h" error_header)
string(REGEX MATCHALL "SGX_[A-Z0-9_]+ *= *SGX_MK_ERROR" error_names "${error_header}")
list(TRANSFORM error_names REPLACE "^([A-Z0-9_]+).*" "{\\1, \"\\1\"},\n")
string(JOIN "" error_names ${error_names})
file(CONFIGURE OUTPUT sdk_error_names.inc CONTENT "${error_names}")

set(enclave_folder "${PROJECT_SOURCE_DIR}/suites/harness/enclave")

# A suite may bring calls across the boundary, and the SDK's libraries that they need.
from_suites(suite_edls *.edl)
from_suites(suite_scripts enclave.cmake)
foreach(script IN LISTS suite_scripts)
  include("${script}")
endforeach()
set(imports "")
set(edl_folders --search-path "${sdk}/include")
foreach(edl IN LISTS suite_edls)
  cmake_path(GET edl FILENAME name)
  cmake_path(GET edl PARENT_PATH folder)
  string(APPEND imports "\n  from \"${name}\" import *;")
  list(APPEND edl_folders --search-path "${folder}")
endforeach()
file(READ "${enclave_folder}/enclave.edl" boundary)
string(REPLACE "\nenclave {" "\nenclave {${imports}" boundary "${boundary}")
file(CONFIGURE OUTPUT enclave.edl CONTENT "${boundary}" @ONLY)
add_custom_command(
  OUTPUT enclave_t.c enclave_t.h enclave_u.c enclave_u.h
  COMMAND "${sdk}/bin/x64/sgx_edger8r" ${edl_folders} enclave.edl
  DEPENDS "${PROJECT_BINARY_DIR}/enclave.edl" ${suite_edls} "${sdk}/bin/x64/sgx_edger8r"
  VERBATIM)
foreach(libraries trusted_libraries trusted_whole_libraries
    untrusted_libraries untrusted_whole_libraries)
  list(TRANSFORM ${libraries} PREPEND -l)
endforeach()
add_custom_target(bridges DEPENDS enclave_t.c enclave_t.h enclave_u.c enclave_u.h)
enable_language(C)
set(CMAKE_C_FLAGS_RELEASE "")
set_source_files_properties(enclave_t.c enclave_u.c PROPERTIES COMPILE_OPTIONS -w)

# Trusted code differs from native code only in its headers. The compiler's own are the intrinsics.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=include
  OUTPUT_VARIABLE compiler_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
add_library(trusted_headers INTERFACE)
target_compile_options(trusted_headers INTERFACE
  -nostdinc $<$<COMPILE_LANGUAGE:CXX>:-nostdinc++> "-idirafter${compiler_headers}")
target_include_directories(trusted_headers SYSTEM INTERFACE
  "${sdk}/include" "${sdk}/include/tlibc" "$<$<COMPILE_LANGUAGE:CXX>:${sdk}/include/libcxx>")

file(GLOB trusted_sources CONFIGURE_DEPENDS "${enclave_folder}/trusted/*.cpp")
from_suites(suite_trusted_sources trusted/*.cpp)
add_library(trusted OBJECT
  ${harness_sources} ${trusted_sources} ${suite_trusted_sources} enclave_t.c)
target_link_libraries(trusted PRIVATE trusted_headers)
add_dependencies(trusted bridges)

set(enclave_link_options
  -nostdlib -nodefaultlibs -nostartfiles -pie "-L${sdk}/lib64"
  "LINKER:--no-undefined,-Bstatic,-Bsymbolic,-eenclave_entry,--export-dynamic,--gc-sections"
  "LINKER:--defsym,__ImageBase=0,-z,relro,-z,now,-z,noexecstack"
  "-Wl,--version-script=${enclave_folder}/enclave.lds"
  "LINKER:--wrap=mm_commit"
  "LINKER:--wrap=sgx_thread_wait_untrusted_event_ocall,--wrap=sgx_thread_set_untrusted_event_ocall")
set(suffix_hardware "")
set(suffix_simulation _sim)

foreach(level IN LISTS SGXBENCH_LEVELS)
  add_library(trusted_kernels_${level} OBJECT ${kernel_sources})
  target_compile_options(trusted_kernels_${level} PRIVATE ${flags_${level}})
  target_precompile_headers(trusted_kernels_${level} PRIVATE <immintrin.h> ${common_headers})
  target_link_libraries(trusted_kernels_${level} PRIVATE trusted_headers)
  foreach(mode hardware simulation)
    # The harness comes first, so that it keeps its own copy of each inline function: it must run
    # before the level is confirmed.
    set(image enclave-${mode}-${level}.so)
    add_executable(${image} $<TARGET_OBJECTS:trusted> $<TARGET_OBJECTS:trusted_kernels_${level}>)
    target_link_options(${image} PRIVATE ${enclave_link_options})
    target_link_libraries(${image} PRIVATE
      -Wl,--whole-archive ${trusted_whole_libraries} -lsgx_trts${suffix_${mode}}
      -Wl,--no-whole-archive -Wl,--start-group ${trusted_libraries}
      -lsgx_tstdc -lsgx_tcxx -lsgx_tcrypto -lsgx_tservice${suffix_${mode}}
      -Wl,--end-group)
    install(TARGETS ${image} DESTINATION sgxbench/bin)
  endforeach()
endforeach()

from_suites(suite_untrusted_sources untrusted/*.cpp)
add_library(untrusted OBJECT ${suite_untrusted_sources} "${enclave_folder}/untrusted/host_benchmark.cpp"
  "${enclave_folder}/untrusted/enclave.cpp" "${enclave_folder}/untrusted/quoting.cpp"
  "${enclave_folder}/untrusted/sdk_error.cpp" enclave_u.c)
target_include_directories(untrusted SYSTEM PUBLIC "${sdk}/include")
add_dependencies(untrusted bridges)

foreach(mode hardware simulation)
  set(driver sgxbench-enclave-${mode})
  add_executable(${driver} "${enclave_folder}/untrusted/main.cpp")
  target_compile_definitions(${driver}
    PRIVATE SGXBENCH_MODE="${mode}" SGXBENCH_SDK_VERSION="${sdk_version}")
  # By flag, not by path: CMake would add lib64 to the run path, and its libsgx_urts.so is only a
  # stub. On hardware the real one comes from Intel's package libsgx-urts.
  target_link_options(${driver} PRIVATE "-L${sdk}/lib64" "-Wl,-rpath-link=${sdk}/lib64")
  target_link_libraries(${driver} PRIVATE
    untrusted harness linux native_platform ${untrusted_libraries}
    -Wl,--whole-archive ${untrusted_whole_libraries} -Wl,--no-whole-archive
    -lsgx_urts${suffix_${mode}} Threads::Threads ${CMAKE_DL_LIBS})
  install(TARGETS ${driver} DESTINATION sgxbench/bin)
endforeach()
target_link_options(sgxbench-enclave-simulation
  PRIVATE "-Wl,-rpath=${sdk}/sdk_libs" "LINKER:--disable-new-dtags")
