#include "tests/support/encoding.hpp"

#include <utility>

namespace vpipe::test {
namespace {

class Echo final : public Codec {
 public:
  explicit Echo(const VideoFormat& format) : held_{format, {{}}} {}
  [[nodiscard]] std::string name() const override { return "echo"; }
  void finish() override {}

  void send_timed(const Picture& picture, std::int64_t frame, std::int64_t /*pts*/) override {
    held_.frames[0] = packed(picture, held_.format);
    next_ = CodedPicture{.frame = frame, .reconstruction = held_.picture(0)};
  }

  std::optional<CodedPicture> receive() override { return std::exchange(next_, std::nullopt); }

 private:
  Video held_;
  std::optional<CodedPicture> next_;
};

}  // namespace

std::unique_ptr<Codec> echo_codec(const VideoFormat& format) {
  return std::make_unique<Echo>(format);
}

void Encoded::add(const Packet& packet, const VideoFormat& format) {
  stream.insert(stream.end(), packet.data.begin(), packet.data.end());
  packets.push_back(packet);
  if (!packet.reconstruction) return;
  const auto frame = static_cast<std::size_t>(packet.stats.frame);
  reconstructions.resize(std::max(reconstructions.size(), frame + 1));
  reconstructions[frame] = packed(*packet.reconstruction, format);
}

std::string Encoded::types() const {
  std::string letters(packets.size(), '?');
  for (const Packet& packet : packets) letters.at(packet.stats.frame) = static_cast<char>(packet.stats.type);
  return letters;
}

std::vector<Bytes> Encoded::units() const {
  std::vector<Bytes> cut;
  for (auto next = stream.begin(); const Packet& packet : packets) {
    cut.emplace_back(next, next + std::ssize(packet.data));
    next += std::ssize(packet.data);
  }
  return cut;
}

Encoded run(Encoder& encoder, const Video& video, const std::function<Frame(std::size_t)>& frame) {
  Encoded result;
  for (std::size_t i = 0; i < video.frames.size(); ++i) {
    const Frame next = frame(i);
    while (!encoder.try_submit(next)) result.add(encoder.receive().value(), video.format);
  }
  encoder.finish();
  while (const auto packet = encoder.receive()) result.add(*packet, video.format);
  return result;
}

Encoded run_directed(Encoder& encoder, const Video& video,
                     const std::function<Directions(std::size_t)>& direct) {
  Encoded result;
  for (std::size_t i = 0; i < video.frames.size(); ++i) {
    while (encoder.full()) result.add(encoder.receive().value(), video.format);
    encoder.submit({video.picture(i), 10 * static_cast<std::int64_t>(i)}, direct(i));
  }
  encoder.finish();
  while (const auto packet = encoder.receive()) result.add(*packet, video.format);
  return result;
}

Encoded encode(const Video& video, Settings settings) {
  settings.reconstruction = true;
  Encoder encoder(video.format, settings);
  return run(encoder, video, [&](std::size_t i) {
    return Frame{video.picture(i), 10 * static_cast<std::int64_t>(i)};
  });
}

Settings random_settings(Random& random) {
  const auto one_in = [&](int count) { return random.between(1, count) == 1; };
  Settings settings;
  settings.preset = static_cast<Preset>(random.between(0, 3));
  settings.tune = static_cast<Tune>(random.between(0, 2));
  settings.profile = one_in(2) ? Profile::high : one_in(2) ? Profile::main : Profile::baseline;
  settings.low_latency = one_in(6);
  settings.denoise = one_in(6) ? random.between(1, kMaxDenoise) : 0;
  if (one_in(2)) settings.gop = random.between(1, 24);
  if (one_in(3)) {
    settings.qp = random.between(0, kMaxQp);
  } else if (!one_in(8)) {
    settings.crf = random.between(2, 2 * kMaxQp) / 2.0;
  }
  const bool reorders = settings.profile != Profile::baseline && !settings.low_latency && settings.gop > 1;
  if (one_in(2)) settings.bframes = reorders ? random.between(0, kMaxBFrames) : 0;
  if (one_in(3)) settings.slices = random.between(2, 6);
  if (!settings.qp && one_in(3)) {
    const std::int64_t rate = 150'000 << random.between(0, 4);
    if (one_in(2)) settings.maxrate = rate;
    if (!settings.maxrate || one_in(2)) settings.bitrate = rate;
    if (settings.bitrate) settings.crf.reset();
    if (one_in(2)) settings.bufsize = rate / random.between(1, 25);
  }
  return settings;
}

Settings as_hevc(Settings settings) {
  settings.codec = Standard::hevc;
  settings.profile = Settings().profile;
  settings.slices = 1;
  settings.intra_refresh = false;
  return settings;
}

Settings with_random_structure(Settings settings, Random& random) {
  const auto one_in = [&](int count) { return random.between(1, count) == 1; };
  if (!settings.low_latency && one_in(3)) settings.look_ahead = one_in(3) ? 0 : random.between(1, 20);
  if (one_in(3)) settings.b_layers = random.between(1, 3);
  if (one_in(6)) settings.references = 1;
  settings.b_adapt = !one_in(5);
  settings.scene_cuts = !one_in(5);
  if (one_in(6))
    std::tie(settings.min_qp, settings.max_qp) = std::pair(random.between(0, 25), random.between(25, 45));
  settings.long_term_references = !one_in(5);
  return settings;
}

}  // namespace vpipe::test
