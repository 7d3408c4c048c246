cmake_minimum_required(VERSION 3.20)
project(uses_halfdone CXX)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(HALFDONE_SOURCE)
  add_subdirectory("${HALFDONE_SOURCE}" halfdone)
else()
  find_package(halfdone REQUIRED)
endif()

add_executable(checks checks.cpp)
target_link_libraries(checks PRIVATE halfdone::coro)
