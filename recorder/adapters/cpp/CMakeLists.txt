# For add_subdirectory, and for installing. find_package reads halfdoneConfig.cmake alone.
cmake_minimum_required(VERSION 3.20)
project(halfdone_headers LANGUAGES NONE)

include("${CMAKE_CURRENT_LIST_DIR}/halfdoneConfig.cmake")

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  install(DIRECTORY include/halfdone DESTINATION include)
  install(FILES halfdoneConfig.cmake DESTINATION share/cmake/halfdone)
endif()
