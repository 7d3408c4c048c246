file(GLOB_RECURSE world_sources CONFIGURE_DEPENDS world/*.cpp)
add_library(halfdone_probe MODULE ${world_sources})
target_link_libraries(halfdone_probe PRIVATE halfdone_probe_core)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/world/exports.map)
target_link_options(halfdone_probe PRIVATE
  -static-libstdc++ -static-libgcc
  LINKER:--version-script=${exports},--exclude-libs=ALL,--gc-sections,-Bsymbolic,-z,now,-z,defs)
set_target_properties(halfdone_probe PROPERTIES
  OUTPUT_NAME halfdone-probe LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${exports} INTERPROCEDURAL_OPTIMIZATION ON)

file(GLOB replayer_sources CONFIGURE_DEPENDS analysis/*.cpp explore/*.cpp report/*.cpp runs/*.cpp)
find_package(tomlplusplus REQUIRED)
add_library(halfdone_replayer STATIC ${replayer_sources})
target_link_libraries(halfdone_replayer PUBLIC halfdone_recorder PRIVATE tomlplusplus::tomlplusplus)
# A timeline is millions of small objects, which glibc's allocator scatters as they grow in number.
find_library(mimalloc_library mimalloc REQUIRED)
target_link_libraries(halfdone_replayer INTERFACE
  -Wl,--push-state,--no-as-needed ${mimalloc_library} -Wl,--pop-state)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(halfdone ${cli_sources})
target_link_libraries(halfdone PRIVATE halfdone_replayer CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(halfdone PRIVATE HALFDONE_VERSION="${PROJECT_VERSION}")
add_dependencies(halfdone halfdone_probe)
