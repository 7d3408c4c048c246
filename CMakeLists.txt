cmake_minimum_required(VERSION 3.22)
project(halfdone VERSION 0.2.0 LANGUAGES C CXX ASM)

include(cmake/Settings.cmake)

add_subdirectory(formats)
add_subdirectory(recorder)
add_subdirectory(replayer)
add_subdirectory(tests/bench EXCLUDE_FROM_ALL)

option(HALFDONE_TESTS "Build the tests" ON)
if(HALFDONE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
