pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET capnp libzstd libxxhash libsodium)
pkg_get_variable(CAPNP_INCLUDE_DIR capnp includedir)
find_program(CAPNP capnp REQUIRED)
find_program(CAPNPC_CXX capnpc-c++ REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/recording.capnp.h ${generated}/recording.capnp.c++
  COMMAND ${CAPNP} compile -o ${CAPNPC_CXX}:${generated} -I ${CAPNP_INCLUDE_DIR} recording.capnp
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS recording.capnp
  VERBATIM)
set_source_files_properties(${generated}/recording.capnp.c++ PROPERTIES COMPILE_OPTIONS -w)

# What the private headers need. Only this library and its tests link it.
add_library(halfdone_formats_private INTERFACE)
target_include_directories(halfdone_formats_private SYSTEM INTERFACE ${generated})
target_compile_options(halfdone_formats_private INTERFACE
  "SHELL:-include \"${CMAKE_CURRENT_SOURCE_DIR}/kj_compat.hpp\"")
target_link_libraries(halfdone_formats_private INTERFACE PkgConfig::FORMATS fmt::fmt)

add_library(halfdone_formats STATIC
  chunk_reader.cpp
  chunk_writer.cpp
  constraints.cpp
  enum_checks.cpp
  event_codec.cpp
  input_file.cpp
  layout.cpp
  reader.cpp
  value_codec.cpp
  writer.cpp
  ${generated}/recording.capnp.c++)
target_link_libraries(halfdone_formats PRIVATE halfdone_formats_private)
