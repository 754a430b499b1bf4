cmake_minimum_required(VERSION 3.22)
project(sgxbench LANGUAGES NONE)

option(SGXBENCH_TESTS "Build the kernels' tests" OFF)
option(SGXBENCH_ENCLAVES "Build the enclaves, if there is an SGX SDK" ON)

# A suite is a folder with a suite.toml. Adding one needs no change here.
file(GLOB suite_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" suites/*/suite.toml)
foreach(suite_file IN LISTS suite_files)
  cmake_path(GET suite_file PARENT_PATH suite_folder)
  install(FILES "${suite_file}" DESTINATION "sgxbench/${suite_folder}")
  file(GLOB sources CONFIGURE_DEPENDS "${suite_folder}/*.cpp")
  list(APPEND kernel_sources ${sources})
endforeach()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "Not x86-64 Linux: sgxbench will do everything but measure")
  return()
endif()

enable_language(CXX)
include(cmake/flags.cmake)
include(cmake/native.cmake)
if(SGXBENCH_TESTS)
  add_subdirectory(tests/kernels)
endif()
if(SGXBENCH_ENCLAVES)
  include(cmake/enclave.cmake)
endif()
