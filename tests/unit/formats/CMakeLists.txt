find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_executable(formats_test
  crafted_test.cpp
  damage_test.cpp
  generators.cpp
  round_trip_test.cpp
  seal_test.cpp
  support.cpp
  writer_test.cpp)
target_link_libraries(formats_test PRIVATE
  halfdone_formats halfdone_formats_private GTest::gtest_main rapidcheck)

# Run the program directly for a fresh seed.
gtest_discover_tests(formats_test TEST_PREFIX formats. PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
