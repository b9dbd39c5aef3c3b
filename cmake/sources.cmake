# How a target gets its sources. With CMAKE_UNITY_BUILD, which the presets turn on, CMake compiles the C++ sources
# of one folder together. Their file-local names must therefore differ. Each kernel file is compiled alone.

function(vpipe_add_sources target)
  foreach(source ${ARGN})
    get_filename_component(source ${source} ABSOLUTE)
    target_sources(${target} PRIVATE ${source})
    if(source MATCHES "\\.cpp$")
      get_filename_component(folder ${source} DIRECTORY)
      file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # GCC takes a source that a unity file includes for a header, where an unnamed namespace would be a mistake.
  target_compile_options(${target} PRIVATE
    $<$<AND:$<COMPILE_LANG_AND_ID:CXX,GNU>,$<BOOL:$<TARGET_PROPERTY:UNITY_BUILD>>>:-Wno-subobject-linkage>)
endfunction()

# Sets `result` to the sources that stand directly in the folders, which are named from the repository's root.
function(vpipe_list_sources result)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE folders)
  list(TRANSFORM folders APPEND /*.cpp OUTPUT_VARIABLE host)
  list(TRANSFORM folders APPEND /*.cu OUTPUT_VARIABLE kernels)
  file(GLOB sources CONFIGURE_DEPENDS ${host} ${kernels})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()
