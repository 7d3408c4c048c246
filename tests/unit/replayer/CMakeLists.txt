find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(replayer_test analysis_test.cpp native_test.cpp probe_parts_test.cpp)
target_link_libraries(replayer_test PRIVATE halfdone_replayer GTest::gtest_main)
gtest_discover_tests(replayer_test)
