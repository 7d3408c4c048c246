add_subdirectory(formats)
add_subdirectory(model)
add_subdirectory(overlay)
add_subdirectory(replayer)
