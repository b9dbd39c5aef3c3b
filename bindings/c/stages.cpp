#include "vpipe/stages.hpp"

#include <algorithm>
#include <climits>

#include "bindings/c/boundary.hpp"
#include "bindings/c/conversions.hpp"
#include "vpipe/stencil.hpp"

using namespace vpipe;
using namespace vpipe::c;

struct vpipe_stages {
  Stages stages;
  std::vector<MotionJob> motion_jobs{};
  std::vector<IntraJob> intra_jobs{};
  std::vector<DenoiseJob> denoise_jobs{};
  std::vector<ReduceJob> reduce_jobs{};
};

struct vpipe_stencil {
  Stencil stencil;
};

namespace {

// Kernels write records in place, so C's are C++'s byte for byte.
static_assert(sizeof(vpipe_block_vector) == sizeof(BlockVector));
static_assert(sizeof(vpipe_block_motion) == sizeof(BlockMotion));
static_assert(sizeof(vpipe_plane_sums) == sizeof(PlaneSums));

template <class Void = const void>
BasicSamplePlane<Void> plane_of(const vpipe_sample_plane& c) {
  return {const_cast<Void*>(c.data),
          c.pitch,
          c.width,
          c.height,
          memory_of(c.memory, "a plane's memory"),
          sample_type_of(c.samples, "a plane's samples")};
}

template <class Record>
Records<Record> records_of(const vpipe_records& c) {
  return {static_cast<Record*>(c.data), c.count, memory_of(c.memory, "the records' memory")};
}

vpipe_motion_settings default_motion_settings() {
  const MotionSettings settings;
  return {sizeof(vpipe_motion_settings), settings.block_size, settings.range, settings.lambda};
}

MotionSettings motion_settings_of(const vpipe_motion_settings* settings) {
  if (settings == nullptr) return {};
  const vpipe_motion_settings c = read(settings, "settings", default_motion_settings());
  return {c.block_size, c.range, in_range(c.lambda, INT_MIN, INT_MAX, "settings.lambda")};
}

StencilSettings stencil_settings_of(const vpipe_stencil_settings* settings) {
  StencilSettings ours;
  if (settings == nullptr) return ours;
  const vpipe_stencil_settings c = read(settings, "settings");
  const int parts =
      in_range(static_cast<std::int64_t>(c.gpu_count), 0, kMaxStencilParts, "settings.gpu_count");
  if (parts > 0) ours.gpus.assign(&required(c.gpus, "settings.gpus"), c.gpus + parts);
  if (c.memory_budget != 0) ours.memory_budget = c.memory_budget;
  if (c.fused != 0) ours.fused = in_range(c.fused, 1, kMaxFusedIterations, "settings.fused");
  return ours;
}

}  // namespace

vpipe_status vpipe_stages_open(int gpu, vpipe_stages** stages) {
  return open_handle(stages, "stages", [&] { return new vpipe_stages{Stages(unless_unset(gpu))}; });
}

void vpipe_stages_close(vpipe_stages* stages) {
  delete stages;
}

vpipe_status vpipe_stages_device_memory(const vpipe_stages* stages, size_t* bytes) {
  return guarded([&] { required(bytes, "bytes") = required(stages, "stages").stages.device_memory(); });
}

vpipe_status vpipe_motion_settings_init(vpipe_motion_settings* settings, size_t size) {
  return initialise(default_motion_settings(), settings, size, "settings");
}

vpipe_status vpipe_stages_search_motion(vpipe_stages* stages, const vpipe_motion_job* jobs, size_t count,
                                        const vpipe_motion_settings* settings, void* cuda_stream) {
  return guarded([&] {
    read_array(jobs, count, "jobs", required(stages, "stages").motion_jobs, [](const vpipe_motion_job& c) {
      return MotionJob{plane_of(c.plane), plane_of(c.reference), records_of<BlockMotion>(c.motion),
                       records_of<const BlockVector>(c.predictors)};
    });
    stages->stages.search_motion(stages->motion_jobs, motion_settings_of(settings), cuda_stream);
  });
}

vpipe_status vpipe_stages_intra_costs(vpipe_stages* stages, const vpipe_intra_job* jobs, size_t count,
                                      int block_size, void* cuda_stream) {
  return guarded([&] {
    read_array(jobs, count, "jobs", required(stages, "stages").intra_jobs, [](const vpipe_intra_job& c) {
      return IntraJob{plane_of(c.plane), records_of<std::uint32_t>(c.costs)};
    });
    stages->stages.intra_costs(stages->intra_jobs, block_size, cuda_stream);
  });
}

vpipe_status vpipe_stages_denoise(vpipe_stages* stages, const vpipe_denoise_job* jobs, size_t count,
                                  int strength, void* cuda_stream) {
  return guarded([&] {
    read_array(jobs, count, "jobs", required(stages, "stages").denoise_jobs, [](const vpipe_denoise_job& c) {
      return DenoiseJob{plane_of(c.plane), plane_of<void>(c.filtered)};
    });
    stages->stages.denoise(stages->denoise_jobs, strength, cuda_stream);
  });
}

vpipe_status vpipe_stages_reduce(vpipe_stages* stages, const vpipe_reduce_job* jobs, size_t count,
                                 void* cuda_stream) {
  return guarded([&] {
    read_array(jobs, count, "jobs", required(stages, "stages").reduce_jobs, [](const vpipe_reduce_job& c) {
      return ReduceJob{plane_of(c.plane),
                       records_of<PlaneSums>(c.sums),
                       plane_of(c.reference),
                       c.peak != 0 ? std::optional(c.peak) : std::nullopt,
                       std::max(in_range(c.count, 0, kMaxStackRows, "a job's count"), 1),
                       c.stride,
                       c.reference_stride};
    });
    stages->stages.reduce(stages->reduce_jobs, cuda_stream);
  });
}

vpipe_status vpipe_stencil_open(const vpipe_stencil_settings* settings, vpipe_stencil** stencil) {
  return open_handle(stencil, "stencil",
                     [&] { return new vpipe_stencil{Stencil(stencil_settings_of(settings))}; });
}

void vpipe_stencil_close(vpipe_stencil* stencil) {
  delete stencil;
}

vpipe_status vpipe_stencil_device_memory(const vpipe_stencil* stencil, size_t* bytes) {
  return guarded([&] { required(bytes, "bytes") = required(stencil, "stencil").stencil.device_memory(); });
}

vpipe_status vpipe_stencil_run(vpipe_stencil* stencil, const vpipe_sample_plane* plane,
                               const vpipe_sample_plane* result, int iterations, void* cuda_stream) {
  return guarded([&] {
    required(stencil, "stencil")
        .stencil.run(plane_of(required(plane, "plane")), plane_of<void>(required(result, "result")),
                     iterations, cuda_stream);
  });
}
