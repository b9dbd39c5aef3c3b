vpipe_list_sources(sources gpu/runtime gpu/preprocess gpu/lookahead gpu/ratecontrol gpu/backend
  gpu/h264/entropy gpu/h264/motion gpu/h264/residual gpu/h264/intra gpu/h264/filter gpu/h264
  gpu/hevc/motion gpu/hevc/residual gpu/hevc/intra gpu/hevc/filter gpu/hevc/entropy gpu/hevc gpu/analysis)
vpipe_list_sources(stencil gpu/stencil)
set(VPIPE_GPU_SOURCES ${sources} ${stencil} PARENT_SCOPE)

function(vpipe_add_cuda_objects target)
  add_library(${target} OBJECT)
  vpipe_add_sources(${target} ${ARGN})
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo;$<$<BOOL:${VPIPE_WERROR}>:-Werror=all-warnings>>")
  target_link_libraries(${target} PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS} vpipe_core)
endfunction()

if(VPIPE_HAVE_CUDA)
  string(REPLACE "-real" "" architectures "${CMAKE_CUDA_ARCHITECTURES}")
  list(JOIN architectures ", " architectures)
  list(JOIN CMAKE_CUDA_ARCHITECTURES "," targets)
  if(targets STREQUAL native AND CMAKE_CUDA_ARCHITECTURES_NATIVE)
    list(JOIN CMAKE_CUDA_ARCHITECTURES_NATIVE "," targets)
  endif()
  string(REPLACE "," "$<COMMA>" targets "${targets}")
  vpipe_add_cuda_objects(vpipe_gpu ${sources})
  vpipe_add_cuda_objects(vpipe_gpu_stencil ${stencil})
  set(gpu_objects vpipe_gpu vpipe_gpu_stencil)
  target_compile_definitions(vpipe_gpu PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:VPIPE_GPU_TARGETS=\"${targets}\">"
    "$<$<COMPILE_LANGUAGE:CXX>:VPIPE_GPU_BUILD=\"with CUDA ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR} for architectures ${architectures}\">")
  # Its floats must round as those of its CPU twin do.
  set_source_files_properties(preprocess/map_colors.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
else()
  add_library(vpipe_gpu OBJECT)
  vpipe_list_sources(sources gpu/platform/none gpu/h264/none gpu/hevc/none)
  vpipe_add_sources(vpipe_gpu ${sources})
  target_link_libraries(vpipe_gpu PRIVATE vpipe_core)
  set(gpu_objects vpipe_gpu)
endif()

vpipe_add_library(vpipe)
target_link_libraries(vpipe PRIVATE ${gpu_objects})
add_library(vpipe::vpipe ALIAS vpipe)

if(VPIPE_INSTALL)
  vpipe_add_shared_library(vpipe_shared vpipe vpipe vpipe_core vpipe_stencil vpipe_c ${gpu_objects})
endif()
