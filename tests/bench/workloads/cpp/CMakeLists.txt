cmake_minimum_required(VERSION 3.20)
project(halfdone_bench_workloads CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-O2 -Wall -Wextra)
add_compile_definitions(NDEBUG)

find_package(halfdone REQUIRED HINTS "${PROJECT_SOURCE_DIR}/../../../../recorder/adapters/cpp")
find_package(Boost 1.81 REQUIRED)
find_package(Threads REQUIRED)

add_executable(asio_echo asio_echo.cpp)
target_link_libraries(asio_echo PRIVATE Boost::headers Threads::Threads)

add_executable(asio_echo_adapted asio_echo.cpp)
target_link_libraries(asio_echo_adapted PRIVATE halfdone::asio Boost::headers Threads::Threads)

add_executable(cancel_check cancel_check.cpp)
target_link_libraries(cancel_check PRIVATE halfdone::coro)
