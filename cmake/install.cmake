# What `cmake --install` and CPack put in place. Every path is relative to the prefix, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/vpipe)
set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pkgconfig_dir}
  OUTPUT_VARIABLE pkgconfig_to_includes)

function(vpipe_install_library target description requires)
  get_target_property(name ${target} OUTPUT_NAME)
  install(TARGETS ${target} EXPORT vpipe-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

vpipe_install_library(vpipe_shared "${PROJECT_DESCRIPTION}" "")
install(DIRECTORY include/vpipe TYPE INCLUDE PATTERN io EXCLUDE)
if(VPIPE_IO)
  vpipe_install_library(vpipe_io_shared "Readers, writers and libavcodec encoders for vpipe"
    "vpipe = ${PROJECT_VERSION}")
  install(DIRECTORY include/vpipe/io DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/vpipe)
endif()
if(TARGET vpipe_cli)
  install(TARGETS vpipe_cli vpipe_bench)
endif()
if(TARGET vpipe_gst)
  install(TARGETS vpipe_gst LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/gstreamer-1.0)
endif()
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(EXPORT vpipe-targets NAMESPACE vpipe:: DESTINATION ${package_dir})
write_basic_package_version_file(vpipe-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/vpipe-config.cmake cmake/cuda20.cmake ${PROJECT_BINARY_DIR}/vpipe-config-version.cmake
  DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/deb.cmake)
endif()
