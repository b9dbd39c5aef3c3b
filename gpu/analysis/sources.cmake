list(APPEND sources analysis/gpu_look_ahead.cpp analysis/gpu_stages.cpp analysis/kernels.cu
  stencil/bands.cpp stencil/gpu_stencil.cpp stencil/iterate.cu stencil/part.cpp stencil/split.cpp)
