# The C API sees the public C++ headers alone. libavcodec.cpp is part of libvpipe-io.
add_library(vpipe_c OBJECT)
vpipe_add_sources(vpipe_c
  boundary.cpp encoder.cpp frame.cpp library.cpp look_ahead.cpp packet.cpp settings.cpp stages.cpp)
target_link_libraries(vpipe_c PRIVATE vpipe_headers)
