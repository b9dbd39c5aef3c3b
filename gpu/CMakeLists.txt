set(sources
  runtime/backend.cpp runtime/batch.cpp runtime/device_stream.cpp runtime/frame_store.cpp
  runtime/gpu_stream.cpp runtime/intake.cpp runtime/packet_ring.cpp runtime/pool.cpp runtime/probe.cpp
  runtime/publish.cu
  stages/block_search.cu stages/convert.cu stages/filter.cu stages/pyramid.cu stages/reduce.cu
  look_ahead/filter_in_time.cu look_ahead/map_qps.cu look_ahead/match_references.cu look_ahead/spread_worth.cu
  look_ahead/round_qps.cu look_ahead/sum_brightness.cu look_ahead/survey.cu
  h264/binarise.cu h264/cabac.cu h264/cabac_tiles.cu h264/cavlc.cu h264/deblock.cu h264/escape.cu h264/inherit_qp.cu h264/inter.cu
  h264/inter_syntax.cu h264/interpolate.cu h264/intra.cu h264/intra_cost.cu h264/motion.cu h264/pack.cu
  h264/sweep.cu
  rate/hold_still.cu rate/judge_size.cu rate/plan_rate.cu)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(VPIPE_GPU_SOURCES ${sources} PARENT_SCOPE)

if(VPIPE_HAVE_CUDA)
  string(REPLACE "-real" "" architectures "${CMAKE_CUDA_ARCHITECTURES}")
  list(JOIN architectures ", " architectures)
  vpipe_add_library(vpipe ${sources})
  target_include_directories(vpipe PRIVATE . native)
  target_compile_definitions(vpipe PRIVATE VPIPE_GPU_TIMEOUT_S=30
    "$<$<COMPILE_LANGUAGE:CXX>:VPIPE_GPU_BUILD=\"with CUDA ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR} for architectures ${architectures}\">")
  target_compile_options(vpipe PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo;$<$<BOOL:${VPIPE_WERROR}>:-Werror=all-warnings>>")
  target_link_libraries(vpipe PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  vpipe_add_library(vpipe no_cuda.cpp)
endif()
add_library(vpipe::vpipe ALIAS vpipe)
