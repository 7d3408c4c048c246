find_package(GTest REQUIRED)
include(GoogleTest)

# Built as it is in the probe, so that a use of exceptions or RTTI fails here too.
file(GLOB overlay_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/replayer/world/overlay*.cpp)
add_library(overlay_under_test OBJECT ${overlay_sources})
target_compile_options(overlay_under_test PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-Wframe-larger-than=2048>")

add_executable(overlay_test calls.cpp differential_test.cpp outside_test.cpp overlay_test.cpp)
target_link_libraries(overlay_test PRIVATE overlay_under_test GTest::gtest_main)
gtest_discover_tests(overlay_test)
