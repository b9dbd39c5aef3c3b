vpipe_add_library(vpipe no_cuda.cpp)
add_library(vpipe::vpipe ALIAS vpipe)
