# Code that lives in someone else's process: no exceptions, and no symbol that it does not mean
# to export.
add_library(halfdone_in_program INTERFACE)
target_compile_options(halfdone_in_program INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-fPIC;-fno-exceptions;-fno-rtti;-fno-threadsafe-statics;-fno-plt;-mprfchw>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fvisibility=hidden;-fno-semantic-interposition;-fcf-protection=none>"
  -U_FORTIFY_SOURCE)

set(glue_folder ${CMAKE_CURRENT_SOURCE_DIR}/adapters/python/glue)
file(GLOB glue CONFIGURE_DEPENDS ${glue_folder}/*.py)
list(TRANSFORM glue REPLACE ".*/(.*)\\.py" "\\1" OUTPUT_VARIABLE glue_names)
list(JOIN glue_names "," glue_names)
file(GLOB_RECURSE probe_sources CONFIGURE_DEPENDS probe/*.cpp probe/*.S adapters/*.cpp adapters/*.S)
add_library(halfdone_probe_core OBJECT ${probe_sources})
target_link_libraries(halfdone_probe_core PUBLIC halfdone_in_program ${CMAKE_DL_LIBS})
set_target_properties(halfdone_probe_core PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
set_source_files_properties(adapters/python/glue.S PROPERTIES
  COMPILE_DEFINITIONS HALFDONE_PYTHON_GLUE=${glue_names} COMPILE_OPTIONS -Wa,-I${glue_folder}
  OBJECT_DEPENDS "${glue}")

file(GLOB launch_sources CONFIGURE_DEPENDS launch/*.cpp symbols/*.cpp)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
find_library(libiberty iberty REQUIRED)
add_library(halfdone_recorder STATIC ${launch_sources} probe/address.cpp)
target_link_libraries(halfdone_recorder PUBLIC halfdone_formats fmt::fmt Threads::Threads
  PRIVATE PkgConfig::libdw ${libiberty})
