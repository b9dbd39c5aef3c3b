set(sources
  runtime/backend.cpp runtime/backends.cpp runtime/batch.cpp runtime/device_stream.cpp runtime/frame_store.cpp
  runtime/gpu_stream.cpp runtime/intake.cpp runtime/packet_ring.cpp runtime/pool.cpp runtime/probe.cpp
  runtime/gpu_tracks.cpp runtime/heap.cpp runtime/profiler.cpp runtime/publish.cu runtime/qp_maps.cpp
  stages/block_search.cu stages/convert.cu stages/filter.cu stages/gather.cu stages/map_colors.cu
  stages/pyramid.cu stages/reduce.cu
  look_ahead/filter_in_time.cu look_ahead/map_qps.cu look_ahead/match_references.cu look_ahead/spread_worth.cu
  look_ahead/round_qps.cu look_ahead/sum_brightness.cu look_ahead/survey.cu
  h264/binarise.cu h264/cabac.cu h264/cabac_tiles.cu h264/cavlc.cu h264/deblock.cu h264/escape.cu h264/inherit_qp.cu h264/inter.cu
  h264/inter_syntax.cu h264/interpolate.cu h264/intra.cu h264/intra_cost.cu h264/intra_order.cu h264/motion.cu h264/pack.cu
  h264/refresh.cu h264/sweep.cu
  rate/hold_still.cu rate/judge_size.cu rate/plan_rate.cu)
