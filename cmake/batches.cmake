# Most of a source's time in the compiler goes to the headers, so the C++ sources of one folder are compiled as one
# batch, and their names must not clash. CMake's own unity files hold whole paths, which would keep two copies of
# the source from sharing a ccache.

# Adds the sources to the target, a batch a folder, but kernels apart. What follows OPTIONS is for the compiler.
function(vpipe_add_batches target)
  cmake_parse_arguments(PARSE_ARGV 1 batch "" "" OPTIONS)
  set(folders "")
  foreach(source ${batch_UNPARSED_ARGUMENTS})
    get_filename_component(source ${source} ABSOLUTE)
    if(source MATCHES "([^/]+)/[^/]+\\.cpp$")
      set(folder ${CMAKE_MATCH_1})
      file(RELATIVE_PATH source ${PROJECT_SOURCE_DIR} ${source})
      string(APPEND batch_of_${folder} "#include \"${source}\"\n")
      list(APPEND folders ${folder})
    else()
      target_sources(${target} PRIVATE ${source})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES folders)
  foreach(folder ${folders})
    set(file ${CMAKE_CURRENT_BINARY_DIR}/${target}_${folder}.cpp)
    file(CONFIGURE OUTPUT ${file} CONTENT "${batch_of_${folder}}")
    target_sources(${target} PRIVATE ${file})
    # GCC takes an included source for a header, where an unnamed namespace would be a mistake.
    set_property(SOURCE ${file} PROPERTY COMPILE_OPTIONS
      $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage> ${batch_OPTIONS})
    set_source_files_properties(${file} PROPERTIES
      INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR} SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
endfunction()

# The same, but with CMAKE_UNITY_BUILD=OFF each source has a command of its own, as clang-tidy and editors want.
function(vpipe_add_sources target)
  if(CMAKE_UNITY_BUILD OR NOT DEFINED CMAKE_UNITY_BUILD)
    vpipe_add_batches(${target} ${ARGN})
  else()
    cmake_parse_arguments(PARSE_ARGV 1 lone "" "" OPTIONS)
    target_sources(${target} PRIVATE ${lone_UNPARSED_ARGUMENTS})
    set_property(SOURCE ${lone_UNPARSED_ARGUMENTS} APPEND PROPERTY COMPILE_OPTIONS ${lone_OPTIONS})
  endif()
endfunction()
