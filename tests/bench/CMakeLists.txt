add_executable(bench_analysis analysis.cpp)
target_link_libraries(bench_analysis PRIVATE halfdone_replayer)
add_dependencies(bench_analysis halfdone_probe)

if(TARGET halfdone_gui)
  add_executable(bench_gui gui.cpp)
  target_link_libraries(bench_gui PRIVATE halfdone_gui)
endif()
