# Adds an object library of host code, which every shape of libvpipe links.
function(vpipe_add_host_objects target)
  add_library(${target} OBJECT)
  vpipe_add_sources(${target} ${ARGN})
  target_link_libraries(${target} PUBLIC vpipe_headers Boost::headers spdlog::spdlog Threads::Threads)
endfunction()

vpipe_list_sources(core src/base src/profile src/image src/plan src/rate src/pipeline src/cpu src/analysis src/nal
  src/h264 src/hevc src/api)
vpipe_list_sources(stencil src/stencil)
set(VPIPE_CORE_SOURCES ${core} ${stencil} PARENT_SCOPE)

vpipe_add_host_objects(vpipe_core ${core})
target_compile_definitions(vpipe_core PRIVATE VPIPE_VERSION="${PROJECT_VERSION}")

# No video goes through the stencil. Its GPU half is vpipe_gpu_stencil.
vpipe_add_host_objects(vpipe_stencil ${stencil})
