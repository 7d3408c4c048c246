# The package file, both in the checkout and once installed. It defines halfdone::asio,
# halfdone::kj and halfdone::coro. Programs find and link Asio or KJ themselves.
if(TARGET halfdone::coro)
  return()
endif()

if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/include/halfdone")
  set(halfdone_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/include")
else() # installed in share/cmake/halfdone
  get_filename_component(halfdone_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
endif()

foreach(halfdone_adapter asio kj coro)
  add_library(halfdone::${halfdone_adapter} INTERFACE IMPORTED GLOBAL)
  target_include_directories(halfdone::${halfdone_adapter} INTERFACE "${halfdone_INCLUDE_DIR}")
  target_compile_features(halfdone::${halfdone_adapter} INTERFACE cxx_std_20)
  target_link_libraries(halfdone::${halfdone_adapter} INTERFACE ${CMAKE_DL_LIBS})
endforeach()
unset(halfdone_adapter)

# Each Asio includes the header that its macro names, so no source has to.
target_compile_definitions(halfdone::asio INTERFACE
  [[BOOST_ASIO_CUSTOM_HANDLER_TRACKING="halfdone/detail/boost_asio_hooks.hpp"]]
  [[ASIO_CUSTOM_HANDLER_TRACKING="halfdone/detail/standalone_asio_hooks.hpp"]])
