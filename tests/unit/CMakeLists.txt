add_subdirectory(overlay)
