find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(VPIPE_FFNVCODEC IMPORTED_TARGET QUIET GLOBAL ffnvcodec>=11.1)
endif()
cmake_dependent_option(VPIPE_NVENC "Build the library that answers as NVENC, and vpipe-run" ${PROJECT_IS_TOP_LEVEL}
  VPIPE_FFNVCODEC_FOUND OFF)
if(NOT VPIPE_NVENC)
  message(STATUS "vpipe: building without vpipe-run, which needs NVENC's headers (libffmpeg-nvenc-dev) 11.1 or later")
  return()
endif()

add_library(vpipe_nvenc_objects STATIC)
vpipe_list_sources(sources bindings/nvenc/api bindings/nvenc/session)
vpipe_add_sources(vpipe_nvenc_objects ${sources} dispatch.cpp driver.cpp functions.cpp)
target_link_libraries(vpipe_nvenc_objects
  PUBLIC vpipe_headers PkgConfig::VPIPE_FFNVCODEC PRIVATE Boost::headers spdlog::spdlog ${CMAKE_DL_LIBS})

# Links the API into `target`, on top of libvpipe or of its emulated twin.
function(vpipe_link_nvenc target library)
  if(library STREQUAL vpipe_emulated)
    vpipe_add_sources(${target} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/emulated_libcuda.cpp)
    target_link_libraries(${target} PRIVATE vpipe_emulated_driver)
    set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
  else()
    vpipe_add_sources(${target} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/libcuda.cpp)
  endif()
  target_link_libraries(${target} PRIVATE vpipe_nvenc_objects ${library})
endfunction()

# The library is a module, which has no soname, so that no package or cache takes it for the driver's. Callers
# unload it while its threads run. Our copy of the CUDA runtime must not stand in for theirs.
function(vpipe_add_nvenc_library target library folder exported)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: NvEncodeAPI*; vpipe_nvenc_version; ${exported} local: *; };\n")
  add_library(${target} MODULE)
  vpipe_add_sources(${target} exports.cpp)
  vpipe_link_nvenc(${target} ${library})
  target_link_libraries(${target} PRIVATE spdlog::spdlog)
  target_compile_definitions(${target} PRIVATE VPIPE_VERSION="${PROJECT_VERSION}")
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:--as-needed LINKER:--no-undefined LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME nvidia-encode SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

function(vpipe_write_run_script path folder emulated)
  configure_file(vpipe-run.in ${path} @ONLY)
endfunction()

vpipe_add_nvenc_library(vpipe_nvenc vpipe nvenc "")
vpipe_write_run_script(${PROJECT_BINARY_DIR}/vpipe-run nvenc OFF)

if(TARGET vpipe_emulated)
  add_library(vpipe_emulated_driver OBJECT ${PROJECT_SOURCE_DIR}/gpu/platform/emulator/libcuda.cpp)
  target_include_directories(vpipe_emulated_driver
    PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/gpu/platform/emulator/include)
  target_link_libraries(vpipe_emulated_driver PRIVATE vpipe_headers PkgConfig::VPIPE_FFNVCODEC)

  # One file has both names, so that both see the same emulated GPU.
  vpipe_add_nvenc_library(vpipe_nvenc_emulated vpipe_emulated nvenc-emulated "cu[A-Z]*;")
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/nvenc-emulated)
  file(CREATE_LINK libnvidia-encode.so.1 ${PROJECT_BINARY_DIR}/nvenc-emulated/libcuda.so.1 SYMBOLIC)
  vpipe_write_run_script(${PROJECT_BINARY_DIR}/vpipe-run-emulated nvenc-emulated ON)
endif()

if(VPIPE_INSTALL)
  include(GNUInstallDirs)
  file(RELATIVE_PATH folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/vpipe/nvenc)
  vpipe_write_run_script(installed/vpipe-run ${folder} OFF)
  install(TARGETS vpipe_nvenc LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/vpipe/nvenc)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/installed/vpipe-run TYPE BIN)
endif()
if(VPIPE_PYTHON)
  install(TARGETS vpipe_nvenc LIBRARY DESTINATION vpipe/bin/nvenc COMPONENT python)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/vpipe-run DESTINATION vpipe/bin COMPONENT python)
endif()
