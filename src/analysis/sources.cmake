list(APPEND sources
  analysis/cpu_look_ahead.cpp analysis/cpu_stages.cpp analysis/cpu_stencil.cpp analysis/look_ahead.cpp
  analysis/stages.cpp analysis/stencil.cpp)
