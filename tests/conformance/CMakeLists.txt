# FAMILY/NAME.c becomes FAMILY/NAME in the build tree, where test_conformance.py runs it.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.c)
add_custom_target(conformance)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH family)
  cmake_path(GET source STEM name)
  set(target conformance_${family}_${name})
  add_executable(${target} ${source})
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_link_libraries(${target} PRIVATE Threads::Threads)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${family})
  add_dependencies(conformance ${target})
endforeach()
