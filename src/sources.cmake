set(sources
  codec_stage.cpp coding_tools.cpp control.cpp conversion.cpp custom_stages.cpp delivery.cpp encoder.cpp fade.cpp
  frame.cpp frame_checks.cpp gather.cpp group_size.cpp lanczos.cpp log.cpp outlet.cpp picture_order.cpp
  picture_quality.cpp pixel_layout.cpp refresh_cycle.cpp rings.cpp scene_cut.cpp schedule.cpp settings.cpp stats.cpp
  stream.cpp version.cpp
  color_mapping.cpp colorimetry.cpp framing.cpp light_curves.cpp
  collector.cpp deal.cpp dealer.cpp route.cpp
  cpu/backend.cpp cpu/block_search.cpp cpu/converter.cpp cpu/filter.cpp cpu/gather.cpp cpu/map_colors.cpp
  cpu/reduce.cpp
  h264/headers.cpp h264/level.cpp h264/parameter_sets.cpp h264/reference_store.cpp
  profile/time_meter.cpp profile/trace.cpp profile/trace_text.cpp
  rate/cap_limits.cpp rate/forecaster.cpp rate/key_cycle.cpp rate/rate_change.cpp)
