#include "support/encoding.hpp"

namespace vpipe::test {

void Encoded::add(const Packet& packet, const VideoFormat& format) {
  stream.insert(stream.end(), packet.data.begin(), packet.data.end());
  packets.push_back(packet);
  if (packet.reconstruction)
    reconstructions.push_back(packed(*packet.reconstruction, format.width, format.height));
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

Encoded encode(const Video& video, Settings settings) {
  settings.reconstruction = true;
  Encoder encoder(video.format, settings);
  return run(encoder, video, [&](std::size_t i) {
    return Frame{video.picture(i), 10 * static_cast<std::int64_t>(i)};
  });
}

}  // namespace vpipe::test
