// Streams of 10 and 12 bits, grey ones and lossless ones, from their frames to the pictures that a codec
// gets.

#include <cstring>
#include <numeric>

#include "tests/support/placed_frames.hpp"

namespace vpipe::test {
namespace {

using Words = std::vector<std::uint16_t>;

constexpr Color kHdr10{9, 16, 9};

Words words_of(const Bytes& bytes) {
  Words words(bytes.size() / 2);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

template <class T>
Plane plane_over(const std::vector<T>& values, int first, int width) {
  return {reinterpret_cast<const std::uint8_t*>(&values[first]), std::ptrdiff_t{sizeof(T)} * width};
}

/// A frame of one row of RGB floats, twice over.
Frame float_frame(const std::vector<float>& row, const FrameColor& color) {
  return {.planes = {Plane{plane_over(row, 0, 0)}, plane_over(row, 1, 0), plane_over(row, 2, 0)},
          .format = FrameFormat{.pixels = PixelFormat::rgb_planar,
                                .width = static_cast<int>(row.size() / 3),
                                .height = 2,
                                .samples = SampleType::float32,
                                .sample_step = 3 * sizeof(float),
                                .color = color}};
}

/// The Y, Cb and Cr that a 10-bit stream of `color` has for one colour.
std::array<double, 3> codes_for(std::array<float, 3> rgb, const FrameColor& from, const Color& color) {
  const std::vector<float> row{rgb[0], rgb[1], rgb[2], rgb[0], rgb[1], rgb[2]};
  const Words words =
      words_of(converted(float_frame(row, from), {.width = 2, .height = 2, .color = color, .bit_depth = 10}));
  return {1.0 * words[0], 1.0 * words[4], 1.0 * words[5]};
}

double pq_signal(double nits) {
  const double y = std::pow(nits / 10000, 0.1593017578125);
  return std::pow((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y), 78.84375);
}

/// Random pictures of that format, which reach both ends of its codes.
Video noise_of(const VideoFormat& format, int frames, Random& random) {
  Video video{format, {}};
  const int area = format.width * format.height;
  const int largest = (1 << format.bit_depth) - 1;
  for (int frame = 0; frame < frames; ++frame) {
    Bytes& bytes = video.frames.emplace_back();
    for (int i = 0; i < area * 3 / 2; ++i) {
      const int sample = format.grey && i >= area ? (largest + 1) / 2
                         : i < 2                  ? i * largest
                                                  : random.between(0, largest);
      bytes.push_back(sample);
      if (format.bit_depth > 8) bytes.push_back(sample >> 8);
    }
  }
  return video;
}

/// A stream of each kind that can be lossless.
VideoFormat any_exact_format(int kind, Random& random) {
  return {.width = 2 * random.between(1, 40),
          .height = 2 * random.between(1, 20),
          .color = {.full_range = random.between(0, 1) == 1},
          .bit_depth = std::array{8, 10, 8, 10, 12}[kind % 5],
          .grey = kind % 5 >= 2};
}

Settings exact_settings() {
  return {.statistics = true, .reconstruction = true, .codec = Standard::hevc, .lossless = true};
}

TEST_CASE("8-bit samples are widened as H.273 has it") {
  const bool full = GENERATE(false, true);
  const Painted ramp(kSpellings[0], {.width = 512, .height = 2, .full_range = full},
                     [](char, double x, double) { return std::floor(x / 2); });
  const Words words =
      words_of(converted(ramp, {.width = 512, .height = 2, .color = {.full_range = full}, .bit_depth = 10}));
  for (int code = 0; code < 256; ++code) {
    const double scale = full ? 1023 / 255.0 : 4;
    CHECK(std::abs(words[2 * code] - scale * code) < 0.54);
    CHECK(std::abs(words[1024 + code] - std::max(512 + scale * (code - 128), 0.0)) < 0.54);
  }
}

TEST_CASE("10-bit 4:2:0 passes untouched in either layout, with HDR too") {
  const int index = GENERATE(3, 8);
  const Color color = GENERATE(Color{}, kHdr10, Color{9, 18, 9, true});
  Random random(index);
  const Video video = noise_of({.width = 38, .height = 22, .color = color, .bit_depth = 10}, 1, random);
  const Words words = words_of(video.frames[0]);
  const FrameColor own{color.primaries, color.transfer, color.matrix, ChromaSite::left, 4000};
  const Painted painted(kSpellings[index],
                        {.width = 38, .height = 22, .full_range = color.full_range, .color = own},
                        [&](char letter, double x, double y) {
                          const int column = static_cast<int>(x);
                          const int row = static_cast<int>(y);
                          const int chroma = 19 * (11 * (letter == 'U' ? 4 : 5) + row / 2) + column / 2;
                          return words[letter == 'Y' ? 38 * row + column : chroma] / 4.0;
                        });
  CHECK((converted(painted, video.format) == video.frames[0]));
  CHECK((converted_on_gpu({painted.frame()}, video.format) == video.frames));
}

TEST_CASE("a ramp of floats keeps every 10-bit step, scaled or not, and is not dithered") {
  std::vector<float> row(std::size_t{3} * 878);
  for (int x = 0; x < 3 * 878; ++x) row[x] = std::floor(x / 3.0F) / 876;
  const Frame frame = float_frame(row, {});
  const Words same = words_of(converted(frame, {.width = 878, .height = 2, .bit_depth = 10}));
  for (int i = 0; i < 2 * 878; ++i) REQUIRE(same[i] == 64 + std::min(i % 878, 876));
  CHECK(std::count(same.begin() + 2 * 878, same.end(), 512) == 878);

  const Words doubled = words_of(converted(frame, {.width = 1756, .height = 4, .bit_depth = 10}));
  for (int x = 8; x < 1740; ++x) {
    REQUIRE(doubled[x] == 64 + x / 2);
    REQUIRE(doubled[3 * 1756 + x] == doubled[x]);
  }
}

TEST_CASE("HDR floats take BT.2020's matrix, and nothing else changes them") {
  const int transfer = GENERATE(16, 18);
  Random random(transfer);
  for (int i = 0; i < 50; ++i) {
    std::array<float, 3> rgb{};
    for (float& value : rgb) value = static_cast<float>(random.between(0, 10000)) / 10000;
    const double luma = 0.2627 * rgb[0] + 0.678 * rgb[1] + 0.0593 * rgb[2];
    const auto [y, cb, cr] = codes_for(rgb, {9, transfer}, {9, transfer, i % 2 == 0 ? 9 : 2});
    CHECK(std::abs(y - (64 + 876 * luma)) < 0.7);
    CHECK(std::abs(cb - (512 + 896 * (rgb[2] - luma) / 1.8814)) < 0.7);
    CHECK(std::abs(cr - (512 + 896 * (rgb[0] - luma) / 1.4746)) < 0.7);
  }
}

TEST_CASE("light that is mapped into a deep HDR stream keeps its highlights") {
  const auto luma = [](double value, const FrameColor& from, const Color& color) {
    const auto signal = static_cast<float>(value);
    return codes_for({signal, signal, signal}, from, color)[0];
  };
  const auto is_near = [](double code, double signal) { return std::abs(code - (64 + 876 * signal)) < 1.5; };
  for (const double nits : {1.0, 100.0, 203.0, 1000.0, 4000.0}) {
    CAPTURE(nits);
    CHECK(is_near(luma(pq_signal(nits), {.primaries = 12, .transfer = 16}, kHdr10), pq_signal(nits)));
    CHECK(is_near(luma(nits / 4000, {.primaries = 1, .transfer = 8, .peak_nits = 4000}, kHdr10),
                  pq_signal(nits)));
  }
  // BT.2408: SDR's white is 203 cd/m2, and 75% of HLG, whose top is 1,000 cd/m2.
  CHECK(is_near(luma(1, {1, 1}, kHdr10), pq_signal(203)));
  CHECK(is_near(luma(0.75, {9, 18}, kHdr10), pq_signal(203)));
  CHECK(is_near(luma(1, {9, 18}, kHdr10), pq_signal(1000)));
  CHECK(is_near(luma(pq_signal(1000), {9, 16}, {9, 18, 9}), 1));
  const FrameColor bright{.primaries = 9, .transfer = 16, .peak_nits = 4000};
  CHECK(luma(pq_signal(1200), bright, {9, 18, 9}) < luma(pq_signal(3000), bright, {9, 18, 9}));
}

TEST_CASE("alpha, bars and stamps have the stream's depth") {
  const Painted clear(kSpellings[14],
                      {.width = 64, .height = 16, .alpha = Alpha::straight, .fit = Fit::contain},
                      [](char letter, double x, double) { return letter == 'A' ? x : 0; });
  Frame frame = clear.frame();
  frame.stamp = {'1'};
  const VideoFormat format{.width = 64, .height = 48, .color = {1, 1, 1}, .bit_depth = 10};
  const Bytes picture = converted(frame, format);
  const Words words = words_of(picture);
  for (int x = 0; x < 64; ++x) CHECK(std::abs(words[64 * 24 + x] - (64 + 876 * (1 - x / 255.0))) < 0.6);
  CHECK(words[64 * 47] == 64);
  CHECK(*std::max_element(words.begin(), words.begin() + 64 * 10) == 940);
  CHECK(std::count(words.begin() + 64 * 48, words.end(), 512) == 64 * 24);
  CHECK((converted_on_gpu({frame}, format)[0] == picture));
}

TEST_CASE("a stream's own pictures come out as they went in, less what lies above their bits") {
  const int seed = GENERATE(range(0, 15));
  CAPTURE(seed);
  Random random(seed);
  VideoFormat format = any_exact_format(seed, random);
  if (seed < 5) format.width = 256, format.height = 72;  // Whole blocks of the filter only copy these.
  const Video video = noise_of(format, 3, random);
  const int area = format.width * format.height * format.sample_bytes();
  Video soiled = video;
  for (Bytes& bytes : soiled.frames) {
    for (int i = 1; format.bit_depth > 8 && i < std::ssize(bytes); i += 2) bytes[i] |= 0xf0;
    if (format.grey) std::fill(bytes.begin() + area, bytes.end(), 7);
  }
  PlacedFrames placed;
  std::vector<Frame> frames(3);
  for (int i = 0; i < 3; ++i) frames[i] = placed.place(soiled, i, static_cast<Memory>(i));
  CHECK((converted_on_gpu(frames, format) == video.frames));
  for (int i = 0; i < 3; ++i) CHECK((converted({soiled.picture(i)}, format) == video.frames[i]));
}

TEST_CASE("the GPU gathers a deep stream's tensors as the CPU does") {
  using enum SampleType;
  const SampleType samples = GENERATE(integer, uint16, float16, bfloat16, float32);
  const int size = samples == float32 ? 4 : 2;
  Random random(size);
  Bytes tensor(std::size_t{3} * 22 * 6 * size);
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    // A float's high byte keeps it near the range from 0 to 1.
    const bool is_high = samples != integer && samples != uint16 && i % size == size - 1U;
    tensor[i] = is_high ? random.between(0, 1) + (samples == float16 ? 0x38 : 0x3e) : random.between(0, 255);
  }
  const auto frame_at = [&](const std::uint8_t* data, Memory memory) {
    const std::ptrdiff_t pitch = 3 * 22 * size;
    return Frame{
        .planes = {{{data, pitch}, {data + size, pitch}, {data + 2 * size, pitch}}},
        .memory = memory,
        .format = FrameFormat{.pixels = samples == integer ? PixelFormat::i444_10 : PixelFormat::rgb_planar,
                              .width = 22,
                              .height = 6,
                              .samples = samples,
                              .sample_step = 3 * size}};
  };
  const VideoFormat format{.width = 22, .height = 6, .color = kHdr10, .bit_depth = 10};
  const Bytes wanted = converted(frame_at(tensor.data(), Memory::host), format);
  PlacedFrames placed;
  CHECK((converted_on_gpu({frame_at(placed.copy_of(tensor, Memory::device), Memory::device)}, format)[0] ==
         wanted));
  if (samples == integer) CHECK(words_of(wanted)[23] == (words_of(tensor)[3 * 23] & 1023));
}

TEST_CASE("the look-ahead denoises deep pictures, and analyses them alike on the CPU and the GPU") {
  const Video narrow = make_video(Content::drift, 70, 38, 3, 1);
  Video video{narrow.format, {}};
  video.format.bit_depth = 10;
  for (std::size_t i = 0; i < 3; ++i)
    video.frames.push_back(converted(
        {.planes = narrow.picture(i), .format = FrameFormat{.width = 70, .height = 38}}, video.format));
  const auto analysed = [](const Video& input, std::optional<int> gpu, int denoise) {
    LookAhead look_ahead(input.format, {.gpu = gpu, .denoise = denoise, .pictures = true});
    for (std::size_t i = 0; i < 3; ++i) look_ahead.submit({input.picture(i)});
    look_ahead.finish();
    std::pair<std::vector<std::int64_t>, Bytes> result;
    while (const auto frame = look_ahead.receive()) {
      result.first.push_back(frame->inter_cost);
      result.second = packed(frame->picture.value(), input.format);
    }
    return result;
  };
  CHECK(analysed(video, 0, 0).first == analysed(narrow, 0, 0).first);
  const auto denoised = analysed(video, 0, 4);
  CHECK((denoised == analysed(video, std::nullopt, 4)));
  const Words words = words_of(denoised.second);
  const Bytes bytes = analysed(narrow, 0, 4).second;
  for (std::size_t i = 0; i < words.size(); ++i) REQUIRE(std::abs(words[i] - 4 * bytes[i]) <= 2);
  CHECK(std::ranges::count_if(words, [](int word) { return word % 4 != 0; }) > std::ssize(words) / 3);
}

TEST_CASE("a codec gets pictures of the stream's depth, and the PSNR has that depth's peak") {
  /// Its reconstruction has the lowest bit of every luma sample turned over.
  struct Flipping final : Codec {
    Video held;
    std::optional<CodedPicture> next{};

    explicit Flipping(const VideoFormat& format) : held{format, {{}}} {}
    [[nodiscard]] std::string name() const override { return "flipping"; }
    void finish() override {}
    void send_timed(const Picture& picture, std::int64_t frame, std::int64_t /*pts*/) override {
      held.frames[0] = packed(picture, held.format);
      for (int i = 0; i < held.format.width * held.format.height; ++i) held.frames[0][2 * i] ^= 1;
      next = CodedPicture{.frame = frame, .reconstruction = held.picture(0)};
    }
    std::optional<CodedPicture> receive() override { return std::exchange(next, std::nullopt); }
  };
  Random random(1);
  const Video video = noise_of({.width = 34, .height = 18, .bit_depth = 10}, 3, random);
  Encoder encoder(video.format, {.statistics = true, .reconstruction = true, .codec = Standard::hevc},
                  std::make_unique<Flipping>(video.format));
  const Encoded encoded = run(encoder, video, [&](std::size_t i) { return Frame{video.picture(i)}; });
  for (int i = 0; i < 3; ++i) {
    Words wanted = words_of(video.frames[i]);
    for (int at = 0; at < 34 * 18; ++at) wanted[at] ^= 1;
    CHECK((words_of(encoded.reconstructions[i]) == wanted));
    CHECK(encoded.packets[i].stats.psnr_y.value() == Approx(20 * std::log10(1023)));
  }
}

TEST_CASE("a lossless stream takes its samples as they are, however the frame names them") {
  const int seed = GENERATE(range(0, 10));
  CAPTURE(seed);
  Random random(seed);
  const Video video = noise_of(any_exact_format(seed, random), 4, random);
  const VideoFormat& format = video.format;
  const FrameFormat named{.pixels = format.grey ? PixelFormat::grey : PixelFormat::i420,
                          .width = format.width,
                          .height = format.height,
                          .full_range = format.color.full_range,
                          .samples = format.bit_depth > 8 ? SampleType::uint16 : SampleType::integer};
  FrameFormat strided = named;
  strided.sample_step = format.sample_bytes();

  Encoder encoder(format, exact_settings(), echo_codec(format));
  for (std::size_t i = 0; i < 4; ++i) {
    if (i < 3) {
      encoder.submit({.planes = video.picture(i),
                      .format = i == 0 ? std::nullopt : std::optional(i == 1 ? named : strided)});
    } else {
      copy_picture(video.picture(i), encoder.borrow(), format);
      encoder.commit(0);
    }
    CHECK((packed(encoder.receive().value().reconstruction.value(), format) == video.frames[i]));
  }
}

TEST_CASE("a lossless stream refuses a frame whose samples would change, and names the cause") {
  const VideoFormat format{.width = 16, .height = 16, .color = {1, 1, 1}, .bit_depth = 10};
  Words words(4 * 16 * 16 * 3, 500);
  const Plane plane = plane_over(words, 0, 4 * 16 * 3);
  const auto refusal = [&](const VideoFormat& stream, const auto& change) {
    Frame frame{.planes = {plane, plane, plane},
                .format = FrameFormat{.pixels = PixelFormat::i420_10, .width = 16, .height = 16},
                .alpha = plane};
    change(*frame.format);
    Encoder encoder(stream, exact_settings(), echo_codec(stream));
    return thrown<UsageError>([&] { encoder.submit(frame); });
  };
  using Change = void (*)(FrameFormat&);
  for (const auto& [cause, change] : std::vector<std::pair<std::string, Change>>{
           {"none", [](FrameFormat& f) { f.orientation.flip = true; }},
           {"RGB", [](FrameFormat& f) { f.pixels = PixelFormat::rgb; }},
           {"4:2:2", [](FrameFormat& f) { f.pixels = PixelFormat::i422_10; }},
           {"depth is 8", [](FrameFormat& f) { f.pixels = PixelFormat::nv12; }},
           {"floats",
            [](FrameFormat& f) { f = {PixelFormat::grey, 16, 16, false, {}, SampleType::float16}; }},
           {"alpha", [](FrameFormat& f) { f.alpha = Alpha::straight; }},
           {"range is full", [](FrameFormat& f) { f.full_range = true; }},
           {"size of 12x16", [](FrameFormat& f) { f.width = 12; }},
           {"matrix", [](FrameFormat& f) { f.color.matrix = 6; }},
           {"chroma site", [](FrameFormat& f) { f.color.chroma_site = ChromaSite::top_left; }}}) {
    const std::string message = refusal(format, change);
    CAPTURE(message);
    CHECK(message.find(cause) != std::string::npos);
  }
  const VideoFormat grey{.width = 16, .height = 16, .bit_depth = 12, .grey = true};
  CHECK(refusal(grey, [](FrameFormat&) {}).find("has colour") != std::string::npos);

  const auto as_words = [](FrameFormat& f) {
    f = {PixelFormat::grey, 16, 16, false, {}, SampleType::uint16};
  };
  std::uint16_t& last = words[15 * 4 * 16 * 3 + 15];
  last = 4095;
  CHECK(refusal(grey, as_words) == "none");
  last = 4096;
  CHECK(refusal(grey, as_words).find("value 4096") != std::string::npos);
}

TEST_CASE("the GPU encoder's lossless pictures are its frames, from any memory") {
  const int seed = GENERATE(range(0, 5));
  CAPTURE(seed);
  Random random(seed);
  const Video video = noise_of(any_exact_format(seed, random), 4, random);
  Encoder encoder(video.format, exact_settings());
  PlacedFrames placed;
  Encoded encoded;
  for (int i = 0; i < 4; ++i)
    encoder.submit(placed.place(video, i, static_cast<Memory>(std::min(i, 2))), {.in_place = i == 3});
  encoder.finish();
  while (const auto packet = encoder.receive()) encoded.add(*packet, video.format);
  CHECK((encoded.reconstructions == video.frames));
}

TEST_CASE("a value that does not fit fails a lossless stream whose frames are on the device") {
  const bool in_place = GENERATE(false, true);
  const bool grey = GENERATE(false, true);
  Random random(1);
  Video video = noise_of({.width = 70, .height = 18, .bit_depth = grey ? 12 : 10, .grey = grey}, 2, random);
  video.frames[1][(grey ? 2 * 70 * 18 : 3 * 70 * 18) - 1] = grey ? 0x10 : 0x04;
  PlacedFrames placed;
  Encoder encoder(video.format, exact_settings());
  const std::string message = thrown([&] {
    for (int i = 0; i < 2; ++i)
      encoder.submit(placed.place(video, i, Memory::device), {.in_place = in_place});
    encoder.finish();
    while (encoder.receive()) {
    }
  });
  CAPTURE(message);
  CHECK(message.find("pts 1 has a value that does not fit") != std::string::npos);
}

TEST_CASE("the GPU encoder keeps the steps of a 10-bit ramp, on one GPU or several") {
  Video video{{.width = 96, .height = 34, .bit_depth = 10}, {}};
  const Painted ramp(kSpellings[3], {.width = 96, .height = 34},
                     [](char letter, double x, double) { return letter == 'Y' ? 40 + x / 16 : 128; });
  video.frames.assign(6, converted(ramp, video.format));
  Settings settings{.qp = 4, .gop = 3, .statistics = true, .reconstruction = true, .codec = Standard::hevc};
  if (GENERATE(false, true)) settings.gpus = {0, 0};
  Encoder encoder(video.format, settings);
  const Encoded encoded = run(encoder, video, [&](std::size_t i) {
    return Frame{video.picture(i), static_cast<std::int64_t>(i)};
  });
  const Words source = words_of(video.frames[0]);
  for (const Packet& packet : encoded.packets) {
    const Words coded = words_of(encoded.reconstructions.at(packet.stats.frame));
    double error = 0;
    for (int i = 0; i < 96 * 34; ++i) error += std::pow(coded[i] - source[i], 2) / (96 * 34);
    CHECK(error < 0.5);  // Steps of 8 bits would leave 1.25 at best.
    CHECK(packet.stats.psnr_y.value() == Approx(std::min(10 * std::log10(1023 * 1023 / error), 100.0)));
  }
}

TEST_CASE("a custom stage gets deep pictures, but a grey stream takes none") {
  Random random(1);
  const Video video = noise_of({.width = 16, .height = 16, .bit_depth = 10}, 1, random);
  const Settings settings{.codec = Standard::hevc};
  Encoder encoder(video.format, settings, echo_codec(video.format));
  Bytes seen;
  encoder.add_stage({"look", [&](const StageBatch& batch) {
                       seen = packed(as_picture(batch.frames[0].picture),
                                     {.width = 16, .height = 16, .bit_depth = batch.bit_depth});
                     }});
  run(encoder, video, [&](std::size_t i) { return Frame{video.picture(i)}; });
  CHECK((seen == video.frames[0]));

  const VideoFormat grey{.width = 16, .height = 16, .grey = true};
  CHECK_THROWS_AS(Encoder(grey, settings, echo_codec(grey)).add_stage({"none", [](const StageBatch&) {}}),
                  UsageError);
}

}  // namespace
}  // namespace vpipe::test
