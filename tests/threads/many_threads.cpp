// Sixteen threads open, encode and close at random, and each stream must have the bytes of a run alone.
//
//   many_threads [ROUNDS [SEED]]

#include <cstdio>
#include <future>
#include <string>

#include "gpu/runtime/pool.hpp"
#include "tests/support/encoding.hpp"

namespace vpipe::test {
namespace {

constexpr int kThreads = 16;
constexpr int kScripts = 8;

/// What decides a stream's bytes.
struct Script {
  explicit Script(int seed) {
    Random random(seed);
    video = make_video(static_cast<Content>(seed % kContents), 16 * random.between(1, 3), 18,
                       random.between(3, 14), seed);
    settings = random_settings(random);
    if (settings.low_latency && seed % 3 != 0) settings.frames_held = kLiveFramesHeld;
    steered_frame = random.between(1, 6);
  }

  Video video;
  Settings settings;
  std::size_t steered_frame;
  Bytes alone;
};

// What must not.
enum class Source { host, borrowed, device };
enum class Drain { own_thread, other_thread, callback };

class Run {
 public:
  Run(const Script& script, Source source, Drain drain) : script_(script), source_(source), drain_(drain) {
    if (drain == Drain::callback) encoder_->set_callback([this](const Packet& packet) { keep(packet); });
    if (source == Source::device) encoder_->add_stage({"idle", [](const StageBatch&) {}});
  }

  /// With fewer `frames` than the script has, it closes with them in flight.
  Bytes encode(std::size_t frames) {
    std::future<std::string> drainer;
    if (drain_ == Drain::other_thread)
      drainer = std::async(std::launch::async, [this] { return thrown([this] { drain(); }); });
    for (std::size_t i = 0; i < frames; ++i) submit(i);
    if (frames == script_.video.frames.size()) {
      encoder_->finish();
      if (drain_ == Drain::callback) encoder_->wait();
      if (drain_ == Drain::own_thread) drain();
    } else if (drainer.valid()) {
      encoder_->cancel();
    }
    if (drainer.valid()) drainer.wait();
    encoder_.reset();
    cudaStreamSynchronize(stream_.get());
    return bytes_;
  }

 private:
  void keep(const Packet& packet) { bytes_.insert(bytes_.end(), packet.data.begin(), packet.data.end()); }

  void drain() {
    while (const auto packet = encoder_->receive()) keep(*packet);
  }

  void submit(std::size_t index) {
    const Video& video = script_.video;
    while (drain_ == Drain::own_thread && encoder_->full()) keep(encoder_->receive().value());
    const bool steers = index == script_.steered_frame;
    if (steers && script_.settings.bitrate) encoder_->set_bitrate({*script_.settings.bitrate * 3 / 4});
    if (index == 2 * script_.steered_frame) encoder_->flush();
    const std::array sei{Sei{std::span(video.frames[index]).first(20)}};
    const Directions directions{.idr = steers, .sei = sei};
    const auto pts = static_cast<std::int64_t>(index);
    if (source_ == Source::host) return encoder_->submit({video.picture(index), pts}, directions);
    if (source_ == Source::borrowed) {
      copy_picture(video.picture(index), encoder_->borrow(), video.format.width, video.format.height);
      return encoder_->commit(pts, directions);
    }
    const Bytes& frame = video.frames[index];
    cudaMemcpyAsync(on_device_.get(), frame.data(), frame.size(), cudaMemcpyHostToDevice, stream_.get());
    Picture planes = video.picture(index);
    for (Plane& plane : planes) plane.data = on_device_.get() + (plane.data - frame.data());
    encoder_->submit({planes, pts, Memory::device, stream_.get()}, directions);
  }

  const Script& script_;
  Source source_;
  Drain drain_;
  Bytes bytes_;
  gpu::CudaStream stream_ = gpu::make_stream();
  gpu::Buffer<std::uint8_t> on_device_ =
      gpu::pools_of(0).device.take<std::uint8_t>(script_.video.frames[0].size());
  std::optional<Encoder> encoder_{std::in_place, script_.video.format, script_.settings};
};

/// Returns how many of its streams had other bytes.
int play(const std::vector<Script>& scripts, int rounds, int seed) {
  Random random(seed);
  int wrong = 0;
  for (int round = 0; round < rounds; ++round) {
    const Script& script = scripts[random.between(0, kScripts - 1)];
    const auto all = static_cast<int>(script.video.frames.size());
    const int frames = std::min(random.between(0, 3 * all), all);
    const auto source = static_cast<Source>(random.between(0, 2));
    const Bytes bytes = Run(script, source, static_cast<Drain>(random.between(0, 2))).encode(frames);
    const std::size_t expected =
        frames == all ? script.alone.size() : std::min(bytes.size(), script.alone.size());
    wrong += std::ranges::equal(bytes, std::span(script.alone).first(expected)) ? 0 : 1;
    if (random.between(0, 15) == 0) release_idle_memory();
  }
  return wrong;
}

int play_together(int rounds, int seed) {
  std::vector<Script> scripts;
  for (int i = 0; i < kScripts; ++i) {
    Script& script = scripts.emplace_back(kScripts * seed + i);
    script.alone = Run(script, Source::host, Drain::own_thread).encode(script.video.frames.size());
  }
  std::array<std::future<int>, kThreads> threads;
  for (int i = 0; i < kThreads; ++i)
    threads[i] = std::async(std::launch::async, play, std::cref(scripts), rounds, kThreads * seed + i);
  int wrong = 0;
  for (auto& thread : threads) wrong += thread.get();
  std::printf("seed %d: %d of %d streams had other bytes than alone\n", seed, wrong, kThreads * rounds);
  return wrong;
}

}  // namespace
}  // namespace vpipe::test

int main(int argc, char** argv) try {
  if (const auto probe = vpipe::probe_gpu(); probe.status != vpipe::GpuStatus::usable) {
    std::printf("skipped: %s\n", probe.description.c_str());
    return 77;
  }
  return vpipe::test::play_together(argc > 1 ? std::stoi(argv[1]) : 3, argc > 2 ? std::stoi(argv[2]) : 1) == 0
             ? 0
             : 1;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
