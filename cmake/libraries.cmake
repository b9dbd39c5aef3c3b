# The shapes that the libraries take. In a build tree vpipe::vpipe and vpipe::io are static; installed, shared.

add_library(vpipe_headers INTERFACE)
target_include_directories(vpipe_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(vpipe_headers INTERFACE cxx_std_20)

# libvpipe is src/ and bindings/c/ plus one of three GPU halves: CUDA, the emulator, or none.
function(vpipe_add_library name)
  add_library(${name} STATIC ${ARGN})
  target_link_libraries(${name} PUBLIC vpipe_headers PRIVATE vpipe_core vpipe_stencil vpipe_c)
endfunction()

# Links the object libraries that follow into lib${file_name}.so, to be installed as vpipe::${export_name}.
function(vpipe_add_shared_library target file_name export_name)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_exports.cmake)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${file_name}.map)
  add_library(${target} SHARED)
  add_custom_command(TARGET ${target} PRE_LINK VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${objects}" -DOUTPUT=${exports}
      -DMAJOR=${PROJECT_VERSION_MAJOR} -DMINOR=${PROJECT_VERSION_MINOR} -P ${script})
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${target} INTERFACE cxx_std_20)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file_name} EXPORT_NAME ${export_name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${script})
endfunction()
