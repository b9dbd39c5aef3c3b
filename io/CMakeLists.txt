pkg_check_modules(FFMPEG REQUIRED IMPORTED_TARGET
  libavformat>=58.76 libavcodec>=58.134 libavfilter>=7.110 libswscale>=5.9 libavutil>=56.70)  # FFmpeg 4.4
find_package(nlohmann_json 3 REQUIRED)

# It serves libvpipe and its emulated twin alike, so a program names the one it wants after this library.
add_library(vpipe-io STATIC
  complaints.cpp ffmpeg.cpp filter_chain.cpp frame_queue.cpp log.cpp nal_units.cpp passwords.cpp
  read/changes.cpp read/deinterlacer.cpp read/demuxer.cpp read/frame_adapter.cpp read/frame_rate.cpp read/losses.cpp
  read/pipe_input.cpp read/reader.cpp read/source.cpp read/timed_frames.cpp read/timeline.cpp read/video_format.cpp
  decode/cuda_frames.cpp decode/decoder.cpp decode/decoding_team.cpp decode/entry_points.cpp decode/helpers.cpp
  decode/nvdec.cpp decode/nvdec_decoder.cpp
  extras/extras.cpp extras/packet_spool.cpp extras/track_clock.cpp
  codec/libavcodec.cpp codec/options.cpp codec/reconstructor.cpp codec/stated_rate.cpp
  mux/aac_track.cpp mux/container.cpp mux/muxer.cpp mux/muxer_files.cpp mux/playlist.cpp mux/tags.cpp
  mux/text_track.cpp mux/track_writer.cpp mux/video_track.cpp
  write/json.cpp write/links.cpp write/output_file.cpp write/paths.cpp write/stats_writer.cpp write/totals.cpp
  write/writer.cpp write/y4m_writer.cpp)
add_library(vpipe::io ALIAS vpipe-io)
target_include_directories(vpipe-io PRIVATE .)
target_link_libraries(vpipe-io
  PUBLIC vpipe_headers
  PRIVATE PkgConfig::FFMPEG nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads)

# It runs once, and optimising its templates would take longer than compiling the rest of a program.
set_source_files_properties(write/json.cpp PROPERTIES COMPILE_OPTIONS -O0)
