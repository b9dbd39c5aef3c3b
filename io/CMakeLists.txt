pkg_check_modules(VPIPE_FFMPEG REQUIRED IMPORTED_TARGET
  libavformat>=58.76 libavcodec>=58.134 libavfilter>=7.110 libswresample>=3.9 libswscale>=5.9 libavutil>=56.70)  # FFmpeg 4.4
find_package(nlohmann_json 3 REQUIRED)
# libwebp's decoder is linked in, so that the programs still run on a machine that has only FFmpeg and spdlog.
pkg_check_modules(VPIPE_WEBP REQUIRED libwebpdemux)
find_library(VPIPE_LIBWEBPDEMUX NAMES libwebpdemux.a webpdemux HINTS ${VPIPE_WEBP_LIBDIR} REQUIRED)
find_library(VPIPE_LIBWEBP NAMES libwebp.a webp HINTS ${VPIPE_WEBP_LIBDIR} REQUIRED)

# The folders are layers. Each uses only those before it, and nothing of src/ or gpu/.
vpipe_list_sources(sources
  io/base     # FFmpeg's owners and log, URLs, the bounded queue
  io/files    # which files an input reads, and how an output gets its name
  io/extras   # what an input has beside its video: audio, subtitles, chapters, tags
  io/demux    # from an input's name to its video packets
  io/decode   # from packets to frames, on the CPU and on NVDEC
  io/read     # timestamps, deinterlacing and pixel formats; Reader
  io/mux      # what each container holds, and the tracks that go into it
  io/write    # files, segments and playlists; Writer
  io/codec    # libavcodec's encoders, and the choice of an engine
  io/report   # statistics, the summary, the bottleneck, the HTML report
  io/live     # what live inputs and outputs share: timeouts, retries, dropping
  io/sync     # a live source's clocks, and audio that keeps to them
  io/capture  # cameras and network streams
  io/publish  # live recordings, HLS and servers
  io/run      # Transcode and Feed, which join all of the above
  io/batch)   # from folders, lists and patterns to jobs
add_library(vpipe_io_objects OBJECT)
vpipe_add_sources(vpipe_io_objects ${sources} ${PROJECT_SOURCE_DIR}/bindings/c/libavcodec.cpp)
target_link_libraries(vpipe_io_objects
  PRIVATE vpipe_headers PkgConfig::VPIPE_FFMPEG
    nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads ${VPIPE_LIBWEBPDEMUX} ${VPIPE_LIBWEBP})
target_include_directories(vpipe_io_objects SYSTEM PRIVATE ${VPIPE_WEBP_INCLUDE_DIRS})

# The report's page becomes a string literal.
file(READ report/report.html page)
file(CONFIGURE OUTPUT embedded/report_page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/report.html)
target_include_directories(vpipe_io_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

# vpipe-io brings libvpipe, unless vpipe_emulated is named after it. vpipe_io_alone must be followed by one of
# the two, and spares an emulated program the wait for nvcc.
foreach(library vpipe-io vpipe_io_alone)
  add_library(${library} STATIC)
  target_link_libraries(${library} PUBLIC vpipe_headers PRIVATE vpipe_io_objects)
endforeach()
target_link_libraries(vpipe-io INTERFACE vpipe)
add_library(vpipe::io ALIAS vpipe-io)

if(VPIPE_INSTALL)
  vpipe_add_shared_library(vpipe_io_shared vpipe-io io vpipe_io_objects)
  target_link_libraries(vpipe_io_shared PUBLIC vpipe_shared)
  set_target_properties(vpipe_io_shared PROPERTIES INSTALL_RPATH $ORIGIN)
endif()
