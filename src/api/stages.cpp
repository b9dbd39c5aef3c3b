#include "vpipe/stages.hpp"

#include <cmath>

#include "src/analysis/checker.hpp"
#include "src/analysis/checks.hpp"
#include "src/analysis/unforked.hpp"
#include "vpipe/settings.hpp"

namespace vpipe {
namespace {

void check_block_size(int size) {
  if (size != 8 && size != 16 && size != 32 && size != 64)
    throw UsageError("the block size must be 8, 16, 32 or 64, not " + std::to_string(size));
}

/// The planes between a stack's first and last are taken on trust, as a plane's rows are.
void check_stack(const Checker& check, const ReduceJob& job) {
  constexpr std::ptrdiff_t kMostStride = std::ptrdiff_t{1} << 47;
  if (job.count < 1 || job.count > kMaxStackRows / job.plane.height)
    Checker::refuse("count", "must be from 1 to " + std::to_string(kMaxStackRows / job.plane.height));
  if (job.count == 1) return;
  for (const std::ptrdiff_t stride : {job.stride, job.reference_stride}) {
    if (stride < -kMostStride / job.count || stride > kMostStride / job.count ||
        stride % sample_bytes(job.plane.samples) != 0)
      Checker::refuse("a stack", "cannot have a stride of " + std::to_string(stride));
  }
  const ReduceJob last = layer_of(job, job.count - 1);
  check.plane("the stack's last plane", last.plane);
  if (job.reference.data != nullptr) check.plane("the stack's last reference", last.reference);
}

/// Every job has a `plane`; `check_rest` sees to its other members.
template <class Job, class Check>
void check_jobs(const StageEngine& engine, std::span<const Job> jobs, Check check_rest) {
  const Checker checker{engine, std::is_same_v<Job, ReduceJob>};
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    try {
      checker.plane("plane", jobs[i].plane);
      check_rest(checker, jobs[i]);
    } catch (const UsageError& error) {
      throw UsageError("job " + std::to_string(i) + ": " + error.what());
    }
  }
}

}  // namespace

struct Stages::State {
  Unforked<StageEngine> engine;
};

Stages::Stages(std::optional<int> gpu)
    : state_(std::make_unique<State>(State{{gpu ? gpu_stages(*gpu) : cpu_stages(), gpu.has_value()}})) {}

Stages::Stages(Stages&& other) noexcept = default;
Stages& Stages::operator=(Stages&& other) noexcept = default;
Stages::~Stages() = default;

Stages::State& Stages::state() const {
  if (!state_) throw UsageError("these stages have been moved from");
  return *state_;
}

void Stages::search_motion(std::span<const MotionJob> jobs, const MotionSettings& settings,
                           void* cuda_stream) {
  check_block_size(settings.block_size);
  check_up_to("the range", settings.range, kMaxSearchRange);
  check_up_to("lambda", settings.lambda, kMaxLambda);
  check_jobs(*state().engine, jobs, [&](const Checker& check, const MotionJob& job) {
    const int blocks = blocks_of(job.plane, settings.block_size);
    check.plane_like("reference", job.reference, job.plane);
    check.records("motion", job.motion, blocks);
    if (job.predictors.data != nullptr || job.predictors.size != 0)
      check.records("predictors", job.predictors, blocks);
  });
  state().engine->search_motion(jobs, settings, cuda_stream);
}

void Stages::intra_costs(std::span<const IntraJob> jobs, int block_size, void* cuda_stream) {
  check_block_size(block_size);
  check_jobs(*state().engine, jobs, [&](const Checker& check, const IntraJob& job) {
    check.records("costs", job.costs, blocks_of(job.plane, block_size));
  });
  state().engine->intra_costs(jobs, block_size, cuda_stream);
}

void Stages::denoise(std::span<const DenoiseJob> jobs, int strength, void* cuda_stream) {
  check_up_to("the strength", strength, kMaxDenoise);
  check_jobs(*state().engine, jobs, [](const Checker& check, const DenoiseJob& job) {
    check.plane_like("filtered", job.filtered, job.plane);
    if (lowest_row(job.filtered) == lowest_row(job.plane))
      Checker::refuse("filtered", "must not be the plane itself");
  });
  state().engine->denoise(jobs, strength, cuda_stream);
}

void Stages::reduce(std::span<const ReduceJob> jobs, void* cuda_stream) {
  check_jobs(*state().engine, jobs, [](const Checker& check, const ReduceJob& job) {
    if (job.reference.data != nullptr) check.plane_like("reference", job.reference, job.plane);
    check_stack(check, job);
    check.records("sums", job.sums, job.count);
    if (job.peak && !(std::isfinite(*job.peak) && *job.peak > 0))
      Checker::refuse("peak", "must be a number above 0");
  });
  state().engine->reduce(jobs, cuda_stream);
}

void Stages::time_kernels() {
  state().engine->time_kernels();
}

std::optional<double> Stages::busy_seconds() {
  return state().engine->busy_seconds();
}

std::size_t Stages::device_memory() const {
  return state().engine->device_memory();
}

}  // namespace vpipe
