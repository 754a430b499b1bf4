# GoogleTest for a host that has none, from its makers' release, which Debian keeps unchanged.

# As in Debian's googletest_1.12.1-0.2.dsc.
set(checksum 81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2)
set(sources
  http://deb.debian.org/debian/pool/main/g/googletest/googletest_1.12.1.orig.tar.gz
  https://github.com/google/googletest/archive/refs/tags/release-1.12.1.tar.gz)
set(archive "${CMAKE_CURRENT_BINARY_DIR}/googletest.tar.gz")
set(googletest "${CMAKE_CURRENT_BINARY_DIR}/googletest-release-1.12.1/googletest")

set(problems "")
while(NOT EXISTS "${googletest}")
  if(NOT sources)
    message(FATAL_ERROR "The kernels' tests need GoogleTest, which could not be downloaded: "
      "install the package libgtest-dev\n${problems}")
  endif()
  list(POP_FRONT sources source)
  file(DOWNLOAD "${source}" "${archive}" STATUS status INACTIVITY_TIMEOUT 30 TIMEOUT 300)
  list(POP_FRONT status failed problem)
  if(NOT failed)
    file(SHA256 "${archive}" found)
    set(problem "its SHA-256 is ${found}, not ${checksum}")
    if(found STREQUAL checksum)
      file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${CMAKE_CURRENT_BINARY_DIR}")
    endif()
  endif()
  string(APPEND problems " ${source}: ${problem}\n")
endwhile()

add_library(gtest STATIC "${googletest}/src/gtest-all.cc")
target_include_directories(gtest SYSTEM PUBLIC "${googletest}/include" PRIVATE "${googletest}")
# It is not what is tested, and so takes a fraction of the time to compile.
target_compile_options(gtest PRIVATE -O0 -w -fno-sanitize=all)
add_library(GTest::gtest ALIAS gtest)
