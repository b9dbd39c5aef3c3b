find_package(Catch2 REQUIRED)
include_directories(${PROJECT_SOURCE_DIR})

# Catch2's main() and "tests/support/catch.hpp", for version 2 and version 3.
add_library(vpipe_catch INTERFACE)
target_compile_definitions(vpipe_catch INTERFACE VPIPE_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
if(Catch2_VERSION_MAJOR LESS 3)
  file(CONFIGURE OUTPUT catch2_main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(vpipe_catch_main STATIC ${CMAKE_CURRENT_BINARY_DIR}/catch2_main.cpp)
  target_compile_options(vpipe_catch_main PRIVATE -O0)
  target_link_libraries(vpipe_catch_main PUBLIC Catch2::Catch2)
  target_link_libraries(vpipe_catch INTERFACE vpipe_catch_main)
else()
  target_link_libraries(vpipe_catch INTERFACE Catch2::Catch2WithMain)
endif()

pkg_check_modules(judges REQUIRED IMPORTED_TARGET libavcodec libavutil openh264)
# These stay apart, because the judge links no encoder.
add_library(vpipe_test_support STATIC support/decoders.cpp support/encoding.cpp support/videos.cpp)
set_target_properties(vpipe_test_support PROPERTIES UNITY_BUILD OFF)
target_link_libraries(vpipe_test_support PUBLIC vpipe_headers PRIVATE PkgConfig::judges ${CMAKE_DL_LIBS})

add_executable(vpipe-judge judge.cpp)
target_link_libraries(vpipe-judge PRIVATE vpipe_test_support)

# In a new folder ctest starts them in this order. With the slowest first, no core is left idle at the end.
add_subdirectory(unit)
add_subdirectory(programs)
if(VPIPE_INSTALL)
  add_subdirectory(packaging)
endif()
add_subdirectory(python)
add_subdirectory(gstreamer)
add_subdirectory(threads)
add_subdirectory(analysis)
add_subdirectory(c)
add_subdirectory(io)

if(TARGET CUDA::cupti)
  add_library(vpipe-cupti-busy MODULE cupti_busy.cpp)
  set_target_properties(vpipe-cupti-busy PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(vpipe-cupti-busy PRIVATE CUDA::cupti)
endif()
