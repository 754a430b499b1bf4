find_package(GTest QUIET)
if(NOT GTest_FOUND)
  include(googletest.cmake)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER linux_sources EXCLUDE REGEX "/(memory|serve)\\.cpp$")
add_library(kernel_tests OBJECT ${test_sources} ${linux_sources} ${host_sources})
target_link_libraries(kernel_tests PUBLIC GTest::gtest)
target_precompile_headers(kernel_tests PRIVATE <gtest/gtest.h> ${common_headers})

foreach(level IN LISTS SGXBENCH_LEVELS)
  add_executable(kernel-tests-${level})
  target_link_libraries(kernel-tests-${level}
    PRIVATE kernel_tests harness native_platform native_suites kernels_${level} Threads::Threads)
endforeach()
