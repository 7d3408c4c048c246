# The tests' own code takes far longer to optimise than to run.
add_compile_options(-O0 -g1)

add_subdirectory(conformance)
add_subdirectory(unit)
if(TARGET halfdone_gui)
  add_subdirectory(gui)
endif()
