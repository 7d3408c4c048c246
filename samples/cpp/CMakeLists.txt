# Bugs and their fixes, for each adapter. Tests named Buggy fail on purpose.
cmake_minimum_required(VERSION 3.20)
project(halfdone_samples C CXX) # Cap'n Proto's package file needs C

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Debug)
endif()
add_compile_options(-Wall -Wextra)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON) # warn of halfdone's headers too

find_package(halfdone REQUIRED HINTS "${PROJECT_SOURCE_DIR}/../../recorder/adapters/cpp")
find_package(Boost 1.81 REQUIRED)
find_package(CapnProto REQUIRED)
find_package(GTest REQUIRED)
find_package(Threads REQUIRED)
find_path(STANDALONE_ASIO_INCLUDE_DIR asio.hpp REQUIRED)

add_executable(asio_test asio_test.cpp)
target_link_libraries(asio_test PRIVATE halfdone::asio Boost::headers GTest::gtest_main)

add_executable(kj_test kj_test.cpp)
target_link_libraries(kj_test PRIVATE halfdone::kj CapnProto::kj-async GTest::gtest_main)

add_executable(coro_test coro_test.cpp)
target_link_libraries(coro_test PRIVATE halfdone::coro GTest::gtest_main)

add_executable(channel_or_timer channel_or_timer.cpp)
target_link_libraries(channel_or_timer PRIVATE halfdone::asio Boost::headers Threads::Threads)

# A program that was written without halfdone in mind, as a release build.
add_executable(read_or_timer cases/read_or_timer.cpp)
target_compile_options(read_or_timer PRIVATE -O2)
target_link_libraries(read_or_timer PRIVATE halfdone::asio Boost::headers Threads::Threads)

add_executable(standalone_asio standalone_asio.cpp)
target_include_directories(standalone_asio SYSTEM PRIVATE "${STANDALONE_ASIO_INCLUDE_DIR}")
# Asio 1.22 does not see for itself that a recent Clang has coroutines.
target_compile_definitions(standalone_asio PRIVATE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
target_link_libraries(standalone_asio PRIVATE halfdone::asio Threads::Threads)

add_executable(use_after_free use_after_free.cpp)
target_compile_options(use_after_free PRIVATE -fsanitize=address)
target_link_options(use_after_free PRIVATE -fsanitize=address)
target_link_libraries(use_after_free PRIVATE halfdone::coro)

add_executable(unchanged_test unchanged_test.cpp)
target_include_directories(unchanged_test SYSTEM PRIVATE "${STANDALONE_ASIO_INCLUDE_DIR}")
target_link_libraries(unchanged_test PRIVATE CapnProto::kj-async GTest::gtest_main Threads::Threads)
