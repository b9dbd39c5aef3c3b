// The sentence about a run, and the figures behind a report's charts.

#include "vpipe/io/summary.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "io/report/frame_series.hpp"
#include "tests/support/catch.hpp"

namespace vpipe::io::bottleneck_test {
namespace {

using Source = RunConfig::Source;
constexpr std::int64_t kTenthOfASecond = 100'000'000;

/// Ten seconds, of which `percent` were spent waiting for `cause`.
RunStats waiting_for(IdleCause cause, int percent, const std::string& encoder = "gpu") {
  TimeUse use{.busy_ns = (100 - percent) * kTenthOfASecond};
  use.idle_ns[static_cast<int>(cause)] = percent * kTenthOfASecond;
  return {.totals = {.frames = 1000}, .frames_in = 1000, .encoder = encoder, .time_use = {use}};
}

bool says(const RunStats& stats, const std::string& words) {
  UNSCOPED_INFO(find_bottleneck(stats, 10).sentence);
  return find_bottleneck(stats, 10).sentence.find(words) != std::string::npos;
}

TEST_CASE("a GPU that is starved of frames is not held back by their uploads") {
  RunStats stats = waiting_for(IdleCause::upload, 50);
  auto& idle = stats.time_use.front().idle_ns;
  idle[static_cast<int>(IdleCause::input)] = idle[static_cast<int>(IdleCause::upload)] / 3;
  CHECK(find_bottleneck(stats, 10).name == "input");
  idle[static_cast<int>(IdleCause::input)] /= 2;
  CHECK(find_bottleneck(stats, 10).name == "upload");
}

TEST_CASE("the longest wait is the bottleneck, unless the device is nearly always busy") {
  const int cause = GENERATE(range(0, 5));
  const std::string encoder = GENERATE("gpu", "libx264");
  const RunStats stats = waiting_for(static_cast<IdleCause>(cause), 40, encoder);
  CHECK(find_bottleneck(stats, 10).name == kIdleCauseNames[cause]);
  CHECK(says(stats, (encoder == "gpu" ? "the GPU" : encoder) + " waited 40% of the time"));
  CHECK(find_bottleneck(waiting_for(static_cast<IdleCause>(cause), 5, encoder), 10).name ==
        (encoder == "gpu" ? "gpu" : "encoder"));
}

TEST_CASE("NVDEC is advised only where it could help") {
  RunStats stats = waiting_for(IdleCause::input, 60);
  CHECK(!says(stats, "nvdec"));
  stats.config.nvdec_could_decode = true;
  CHECK(says(stats, "`decoding = nvdec`"));
  for (const Source source : {Source::raw_file, Source::pipe, Source::memory}) {
    RunStats other = stats;
    other.config.source = source;
    CHECK(!says(other, "ecod"));
  }
  stats.nvdec_frames = 1;
  CHECK(!says(stats, "nvdec"));
}

TEST_CASE("a busy GPU is given its longest stage, and the next faster preset") {
  RunStats stats = waiting_for(IdleCause::dependency, 2);
  stats.totals.stage_us[3].add(300);
  stats.totals.stage_us[6].add(100);
  CHECK(says(stats, "busy 98% of the time, and mode decision took the most, 75%"));
  CHECK(says(stats, "`preset = fast`"));
  stats.config.preset = Preset::slow;
  CHECK(says(stats, "`preset = medium`"));
  stats.config.preset = Preset::fast;
  CHECK(says(stats, "`preset = ultrafast`"));
  stats.config.preset = Preset::ultrafast;
  CHECK(!says(stats, "preset"));
}

TEST_CASE("a live source's pace is no fault until frames are dropped") {
  RunStats stats = waiting_for(IdleCause::input, 5);
  stats.config.is_paced = true;
  CHECK(find_bottleneck(stats, 10).name == "source");
  stats.frames_in = 1250;
  CHECK(says(stats, "The GPU is the bottleneck, and 20% of the frames were dropped"));
  stats.time_use = waiting_for(IdleCause::input, 90).time_use;
  CHECK(says(stats, "20% of the frames were dropped, though the GPU was busy only 10%"));
  for (const IdleCause cause : {IdleCause::submission, IdleCause::dependency}) {
    stats.time_use = waiting_for(cause, 40).time_use;
    CHECK(!says(stats, "more streams"));
  }
}

TEST_CASE("a short run blames nothing") {
  CHECK(find_bottleneck({}, 0).name == "unknown");
  RunStats stats = waiting_for(IdleCause::input, 50);
  CHECK(find_bottleneck(stats, 100).name == "start");
  stats.time_use = {{.busy_ns = kTenthOfASecond / 10}};
  CHECK(find_bottleneck(stats, 1).name == "unknown");
}

TEST_CASE("only a bottleneck of the encoding itself has a remedy") {
  RunStats stats = waiting_for(IdleCause::input, 50);
  CHECK(find_bottleneck(stats, 10).has_remedy());
  CHECK(!find_bottleneck(stats, 100).has_remedy());
  CHECK(!find_bottleneck({}, 10).has_remedy());
  stats.config.is_paced = true;
  CHECK(!find_bottleneck(stats, 10).has_remedy());
}

TEST_CASE("advice names settings, unless the caller rewords it") {
  RunStats stats = waiting_for(IdleCause::dependency, 2);
  CHECK(!says(stats, "--"));
  stats.config.reword_advice = [](const std::string& advice) { return "Reworded: " + advice; };
  CHECK(says(stats, "Reworded: The GPU"));
}

TEST_CASE("a series of any length keeps each frame in its bucket, in whatever order they come") {
  const int frames = GENERATE(1, 2, 1023, 1024, 1025, 2049, 9000);
  CAPTURE(frames);
  std::mt19937 random(frames);
  std::vector<int> places(frames);
  std::iota(places.begin(), places.end(), 0);
  if (frames % 2 == 0) std::ranges::shuffle(places, random);
  FrameSeries series;
  for (const int place : places) series.add(place, {.stats = {.latency_us = 1.0 * place}, .duration = place});

  const std::int64_t width = series.width();
  REQUIRE(std::ssize(series.buckets()) == (frames + width - 1) / width);
  REQUIRE(std::ssize(series.buckets()) <= FrameSeries::kMostBuckets);
  CHECK((width == 1 || std::ssize(series.buckets()) > FrameSeries::kMostBuckets / 2));
  for (std::int64_t first = 0; const FrameSeries::Bucket& bucket : series.buckets()) {
    const std::int64_t last = std::min<std::int64_t>(first + width, frames) - 1;
    REQUIRE(bucket.duration == (first + last) * (last - first + 1) / 2);
    REQUIRE(bucket.longest_latency_us == last);
    REQUIRE(bucket.latency_us.value() == (first + last) / 2.0);
    first += width;
  }
}

}  // namespace
}  // namespace vpipe::io::bottleneck_test
