# libvpipe with gpu/ compiled as plain C++, against the stand-in for CUDA in this folder.
find_package(Boost CONFIG REQUIRED COMPONENTS context)

# This folder's sources stay apart, since tests/threads replaces some of them.
vpipe_add_library(vpipe_emulated block.cpp devices.cpp grid.cpp memory.cpp options.cpp streams.cpp)
vpipe_add_sources(vpipe_emulated ${VPIPE_GPU_SOURCES})
set_source_files_properties(${VPIPE_GPU_SOURCES} PROPERTIES LANGUAGE CXX)
target_include_directories(vpipe_emulated PUBLIC include ${PROJECT_SOURCE_DIR})
target_compile_definitions(vpipe_emulated PUBLIC VPIPE_EMULATED)
target_compile_definitions(vpipe_emulated PRIVATE VPIPE_GPU_BUILD="with the CUDA code emulated on the CPU"
  VPIPE_GPU_TARGETS="90")
# Kernels read bytes as words, and carry nvcc's pragmas.
target_compile_options(vpipe_emulated PRIVATE -fno-strict-aliasing -Wno-unknown-pragmas)
# Shared memory is thread-local, and loops over lanes want SSE4. Later levels would fuse float operations.
target_compile_options(vpipe_emulated PRIVATE -ftls-model=initial-exec
  $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-march=x86-64-v2>)
target_link_libraries(vpipe_emulated PRIVATE Boost::context)
# Reading these takes as long as compiling most kernels.
target_precompile_headers(vpipe_emulated PRIVATE
  <algorithm> <atomic> <chrono> <functional> <memory> <numeric> <optional> <span> <string> <vector>)

# Compiles a .cu file into `target` as plain C++, while nvcc may compile it for another target of the same folder.
function(vpipe_add_emulated_kernels target source)
  get_filename_component(source ${source} ABSOLUTE)
  get_filename_component(name ${source} NAME_WE)
  file(CONFIGURE OUTPUT emulated_${name}.cpp CONTENT "#include \"${source}\"\n")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/emulated_${name}.cpp)
endfunction()
