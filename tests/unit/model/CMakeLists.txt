find_package(GTest REQUIRED)
include(GoogleTest)

# Built as it is in the probe, so that a use of exceptions or RTTI fails here too.
file(GLOB model_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/replayer/world/model/*.cpp)
add_library(model_under_test OBJECT ${model_sources}
  ${PROJECT_SOURCE_DIR}/recorder/probe/address.cpp)
target_compile_options(model_under_test PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")

add_executable(model_test differential_test.cpp model_test.cpp sides.cpp)
# Its classes derive from ones that have no type information.
target_compile_options(model_test PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>")
target_link_libraries(model_test PRIVATE model_under_test GTest::gtest_main)
gtest_discover_tests(model_test)
