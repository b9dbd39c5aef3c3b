set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(encode_frames encode_frames.cpp)
target_link_libraries(encode_frames PRIVATE vpipe::vpipe)

if(TARGET vpipe_emulated)
  add_executable(encode_frames_emulated encode_frames.cpp)
  target_link_libraries(encode_frames_emulated PRIVATE vpipe_emulated)
endif()
