file(GLOB gui_sources CONFIGURE_DEPENDS models/*pp views/*pp)
add_library(halfdone_gui STATIC ${gui_sources})
target_link_libraries(halfdone_gui PUBLIC halfdone_replayer Qt6::Widgets)
target_compile_definitions(halfdone_gui PUBLIC QT_NO_KEYWORDS)
set_target_properties(halfdone_gui PROPERTIES AUTOMOC ON)

add_executable(halfdone-gui main.cpp)
target_link_libraries(halfdone-gui PRIVATE halfdone_gui)
add_dependencies(halfdone-gui halfdone)

# A Qt that ./dev has unpacked without root still looks for its plugins under /usr.
file(WRITE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/qt.conf
  "[Paths]\nPlugins=${QT6_INSTALL_PREFIX}/${QT6_INSTALL_PLUGINS}\n")
