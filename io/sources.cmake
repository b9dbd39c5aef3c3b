set(sources
  complaints.cpp ffmpeg.cpp filter_chain.cpp frame_queue.cpp log.cpp nal_units.cpp passwords.cpp url.cpp
  read/changes.cpp read/deinterlacer.cpp read/demuxer.cpp read/frame_adapter.cpp read/frame_rate.cpp
  read/input_files.cpp read/io_hooks.cpp read/late_audio.cpp read/list_checks.cpp
  read/pipe_input.cpp read/reader.cpp read/source.cpp read/stated_length.cpp read/timed_frames.cpp
  read/timeline.cpp read/video_format.cpp
  read/color_names.cpp read/frame_color.cpp read/icc_profile.cpp
  read/alpha_track.cpp read/concat_members.cpp read/heif_marks.cpp
  read/animated_webp.cpp read/carried_sei.cpp read/pulldown.cpp read/still_files.cpp read/still_names.cpp
  sei.cpp values.cpp
  decode/cuda_frames.cpp decode/decoder.cpp decode/decoding_team.cpp decode/entry_points.cpp decode/helpers.cpp
  decode/alpha_track_decoder.cpp decode/nvdec.cpp decode/nvdec_decoder.cpp decode/stills_decoder.cpp
  decode/jpeg_tiff.cpp
  extras/extras.cpp extras/header_extras.cpp extras/packet_spool.cpp extras/track_clock.cpp
  codec/libavcodec.cpp codec/options.cpp codec/reconstructor.cpp codec/stated_rate.cpp
  mux/aac_track.cpp mux/container.cpp mux/cover_boxes.cpp mux/header_writer.cpp
  mux/muxer.cpp mux/output_io.cpp mux/playlist.cpp mux/sound_source.cpp
  mux/soundtrack.cpp mux/tags.cpp mux/text_track.cpp mux/track_writer.cpp mux/video_track.cpp
  write/bottleneck.cpp write/file_names.cpp write/frame_series.cpp write/guards.cpp write/hls_files.cpp
  write/ledger.cpp write/links.cpp write/output_file.cpp write/paths.cpp write/report_file.cpp
  write/segment_files.cpp write/stats_writer.cpp write/totals.cpp write/trace_file.cpp write/video_files.cpp
  write/writer.cpp write/y4m_writer.cpp
  transcode/engine.cpp transcode/figures.cpp transcode/outputs.cpp transcode/transcode.cpp)
set(live_sources
  capture/audio_pace.cpp capture/audio_stretcher.cpp capture/camera.cpp capture/camera_connection.cpp
  capture/camera_format.cpp capture/clock_follower.cpp capture/dialer.cpp capture/line_fit.cpp capture/live_clock.cpp
  capture/live_decoder.cpp capture/live_frames.cpp capture/live_packets.cpp capture/live_sound.cpp
  capture/probed_connection.cpp capture/speed_probe.cpp capture/stored_frames.cpp capture/stream_connection.cpp
  capture/waiting_frames.cpp
  publish/address.cpp publish/fan_out.cpp publish/hls_target.cpp publish/live_muxer.cpp publish/live_output.cpp
  publish/live_playlist.cpp publish/muxed_file.cpp publish/pipe_target.cpp publish/recording.cpp
  publish/retention.cpp publish/segment_audio.cpp publish/url_target.cpp
  live/feed.cpp live/packet_queue.cpp live/prometheus.cpp live/recent_packets.cpp live/retries.cpp live/station.cpp
  live/watchdog.cpp)
