// Linked into the tests that run on a real GPU: without one, they tell ctest that they were skipped.

#define CATCH_CONFIG_EXTERNAL_INTERFACES

#include <cstdio>
#include <cstdlib>

#include "tests/support/catch.hpp"
#include "vpipe/device.hpp"

namespace {

#if VPIPE_CATCH_MAJOR >= 3
using Listener = Catch::EventListenerBase;
#else
using Listener = Catch::TestEventListenerBase;
#endif

struct NeedsGpu : Listener {
  using Listener::Listener;

  void testRunStarting(const Catch::TestRunInfo& run) override {
    Listener::testRunStarting(run);
    const vpipe::GpuProbe probe = vpipe::probe_gpu();
    if (probe.status == vpipe::GpuStatus::usable) return;
    std::printf("skipped: %s\n", probe.description.c_str());
    constexpr int kSkipped = 77;
    std::exit(kSkipped);
  }
};

}  // namespace

CATCH_REGISTER_LISTENER(NeedsGpu)
