find_package(Qt6 REQUIRED COMPONENTS Test)

# test_gui.py makes the recordings that it needs, and starts it under Xvfb.
add_executable(window_test window_test.cpp)
target_link_libraries(window_test PRIVATE halfdone_gui Qt6::Test)
set_target_properties(window_test PROPERTIES AUTOMOC ON)

find_package(GTest REQUIRED)
include(GoogleTest)
add_executable(drawing_test drawing_test.cpp)
target_link_libraries(drawing_test PRIVATE halfdone_gui GTest::gtest)
gtest_discover_tests(drawing_test)
