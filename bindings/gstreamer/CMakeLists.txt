pkg_check_modules(VPIPE_GST IMPORTED_TARGET QUIET gstreamer-video-1.0>=1.20)
cmake_dependent_option(VPIPE_GSTREAMER "Build the GStreamer element" ON VPIPE_GST_FOUND OFF)
if(NOT VPIPE_GSTREAMER)
  message(STATUS "vpipe: building without the GStreamer element, which needs gstreamer-video-1.0 1.20 or later")
  return()
endif()

add_library(vpipe_gst_objects OBJECT)
vpipe_add_sources(vpipe_gst_objects
  access_unit.cpp carried_sei.cpp element.cpp encoding.cpp output_caps.cpp plugin.cpp properties.cpp raw_video.cpp
  sender.cpp translation.cpp)
target_link_libraries(vpipe_gst_objects PUBLIC vpipe_headers PkgConfig::VPIPE_GST)
target_compile_definitions(vpipe_gst_objects PRIVATE VPIPE_VERSION="${PROJECT_VERSION}" PACKAGE="vpipe")

# Our copy of the CUDA runtime must not stand in for DeepStream's, nor theirs for ours.
set(exports ${CMAKE_CURRENT_BINARY_DIR}/gstvpipe.map)
file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: gst_plugin_vpipe_*; local: *; };\n")

# Like the programs, the plugin has both libraries linked in.
function(vpipe_add_plugin target library folder)
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE vpipe_gst_objects vpipe_io_alone ${library})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME gstvpipe LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

vpipe_add_plugin(vpipe_gst vpipe ${PROJECT_BINARY_DIR}/gstreamer-1.0)
if(VPIPE_TESTS)
  vpipe_add_plugin(vpipe_gst_emulated vpipe_emulated ${PROJECT_BINARY_DIR}/tests/gstreamer)
  # GStreamer loads every .so in and below a folder of its path. The tests link to this under such a name.
  set_target_properties(vpipe_gst_emulated PROPERTIES SUFFIX .emulated)
endif()
