// The names, types, ranges and defaults of x264enc and x265enc, so that their pipelines parse; and a few
// properties of our own.

#include "bindings/gstreamer/properties.hpp"

#include <algorithm>
#include <vector>

#include "vpipe/error.hpp"
#include "vpipe/io/reader.hpp"

namespace vpipe::gst {
namespace {

constexpr auto kBeforeStart =
    static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY);
constexpr auto kAnyTime =
    static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING);
constexpr const char* kNoEffect = "No effect; accepted for the pipelines of x264enc or x265enc";

constexpr GEnumValue kPasses[] = {{0, "A constant bitrate", "cbr"},
                                  {4, "A fixed quantizer", "quant"},
                                  {5, "Constant quality, capped at the bitrate", "qual"},
                                  {17, "An average bitrate, in one pass", "pass1"},
                                  {18, "The same as pass1", "pass2"},
                                  {19, "The same as pass1", "pass3"},
                                  {}};
constexpr GEnumValue kSpeeds[] = {{0, "vpipe's medium", "None"},
                                  {1, "vpipe's ultrafast, with low latency", "ultrafast"},
                                  {2, "vpipe's ultrafast, with low latency", "superfast"},
                                  {3, "vpipe's fast", "veryfast"},
                                  {4, "vpipe's fast", "faster"},
                                  {5, "vpipe's fast", "fast"},
                                  {6, "vpipe's medium", "medium"},
                                  {7, "vpipe's slow", "slow"},
                                  {8, "vpipe's slow", "slower"},
                                  {9, "vpipe's slow", "veryslow"},
                                  {10, "vpipe's slow", "placebo"},
                                  {}};
constexpr GEnumValue kPsyTunes[] = {{0, "For the eye", "none"},
                                    {1, "The same as none", "film"},
                                    {2, "The same as none", "animation"},
                                    {3, "The same as none", "grain"},
                                    {4, "For PSNR", "psnr"},
                                    {5, "For SSIM", "ssim"},
                                    {}};
constexpr GFlagsValue kTunes[] = {{1, "No effect", "stillimage"},
                                  {kFastDecode, "The same as cabac=false", "fastdecode"},
                                  {kZeroLatency, "No packet waits for a later frame", "zerolatency"},
                                  {}};
constexpr GEnumValue kX265Speeds[] = {{0, "vpipe's medium", "No preset"},
                                      {1, "vpipe's ultrafast", "ultrafast"},
                                      {2, "vpipe's ultrafast", "superfast"},
                                      kSpeeds[3],
                                      kSpeeds[4],
                                      kSpeeds[5],
                                      kSpeeds[6],
                                      kSpeeds[7],
                                      kSpeeds[8],
                                      kSpeeds[9],
                                      kSpeeds[10],
                                      {}};
enum X265Tune { kPsnrTune = 1, kSsimTune = 2, kZeroLatencyTune = 4 };
constexpr GEnumValue kX265Tunes[] = {{0, "For the eye", "No tunning"},
                                     {kPsnrTune, "For PSNR", "psnr"},
                                     {kSsimTune, "For SSIM", "ssim"},
                                     {3, "For the eye", "grain"},
                                     {kZeroLatencyTune, "No packet waits for a later frame", "zerolatency"},
                                     {5, "For the eye", "fastdecode"},
                                     {6, "For the eye", "animation"},
                                     {}};
constexpr GEnumValue kLogLevels[] = {{-1, "none", "none"},
                                     {0, "error", "error"},
                                     {1, "warning", "warning"},
                                     {2, "info", "info"},
                                     {3, "debug", "debug"},
                                     {4, "full", "full"},
                                     {}};
// In the order of `io::Device`.
constexpr GEnumValue kDevices[] = {{0, "A GPU if one is usable, or else libavcodec", "auto"},
                                   {1, "libavcodec", "cpu"},
                                   {2, "A GPU, or else an error", "cuda"},
                                   {}};
// In the order of `Hdr`.
constexpr GEnumValue kHdrModes[] = {{0, "Keep it in a stream of 10 bits, and otherwise tone-map it", "auto"},
                                    {1, "Tone-map it to BT.709", "tonemap"},
                                    {2, "Keep its curve and its tags", "keep"},
                                    {}};
constexpr GEnumValue kSearches[] = {{0, "dia", "dia"}, {1, "hex", "hex"},   {2, "umh", "umh"},
                                    {3, "esa", "esa"}, {4, "tesa", "tesa"}, {}};
constexpr GFlagsValue kPartitions[] = {{1, "i4x4", "i4x4"},     {2, "i8x8", "i8x8"},
                                       {0x10, "p8x8", "p8x8"},  {0x20, "p4x4", "p4x4"},
                                       {0x100, "b8x8", "b8x8"}, {}};
constexpr GEnumValue kPackings[] = {{-1, "auto", "auto"},
                                    {0, "checkerboard", "checkerboard"},
                                    {1, "column-interleaved", "column-interleaved"},
                                    {2, "row-interleaved", "row-interleaved"},
                                    {3, "side-by-side", "side-by-side"},
                                    {4, "top-bottom", "top-bottom"},
                                    {5, "frame-interleaved", "frame-interleaved"},
                                    {}};

GParamSpec* number(const char* name, unsigned low, unsigned high, unsigned usual,
                   const char* help = kNoEffect, GParamFlags when = kBeforeStart) {
  return g_param_spec_uint(name, nullptr, help, low, high, usual, when);
}

GParamSpec* signed_number(const char* name, int low, int high, int usual, const char* help = kNoEffect) {
  return g_param_spec_int(name, nullptr, help, low, high, usual, kBeforeStart);
}

GParamSpec* toggle(const char* name, bool usual, const char* help = kNoEffect) {
  return g_param_spec_boolean(name, nullptr, help, usual, kBeforeStart);
}

GParamSpec* choice(const char* name, const char* type, const GEnumValue* values, int usual,
                   const char* help = kNoEffect) {
  const GType known = g_type_from_name(type);  // The other element may have registered it.
  return g_param_spec_enum(name, nullptr, help, known != 0 ? known : g_enum_register_static(type, values),
                           usual, kBeforeStart);
}

GParamSpec* flags(const char* name, const char* type, const GFlagsValue* values,
                  const char* help = kNoEffect) {
  return g_param_spec_flags(name, nullptr, help, g_flags_register_static(type, values), 0, kBeforeStart);
}

constexpr unsigned kMostKbits = 2'048'000;

std::vector<GParamSpec*> x264_properties() {
  return {number("bitrate", 1, kMostKbits, 2048, "In kbit/s; with pass=qual, the cap", kAnyTime),
          number("vbv-buf-capacity", 0, 10'000, 600, "The decoder's buffer, in ms; 0 is no cap", kAnyTime),
          choice("pass", "GstVpipePass", kPasses, 0, "The kind of rate control"),
          number("quantizer", 0, 50, 21, "The QP of pass=quant, or the CRF of pass=qual"),
          choice("speed-preset", "GstVpipeSpeed", kSpeeds, 6, "Speed against compression"),
          flags("tune", "GstVpipeTune", kTunes, "What the stream is for"),
          choice("psy-tune", "GstVpipePsyTune", kPsyTunes, 0, "What its quality is tuned for"),
          number("key-int-max", 0, G_MAXINT, 0, "The most frames between key frames; 0 is ten seconds"),
          signed_number("rc-lookahead", 0, 250, 40, "0 gives low latency, unless bframes is above 0"),
          toggle("intra-refresh", false, "A moving band of intra macroblocks in place of key frames"),
          toggle("cabac", true, "Off, the profile is Constrained Baseline, if downstream takes that"),
          toggle("byte-stream", false, "Prefer stream-format=byte-stream where downstream takes both"),

          flags("analyse", "GstVpipePartitions", kPartitions),
          toggle("b-adapt", true),
          toggle("b-pyramid", false),
          toggle("dct8x8", false),
          toggle("insert-vui", true),
          toggle("interlaced", false),
          g_param_spec_float("ip-factor", nullptr, kNoEffect, 0, 2, 1.4F, kBeforeStart),
          toggle("mb-tree", true),
          choice("me", "GstVpipeSearch", kSearches, 1),
          g_param_spec_string("multipass-cache-file", nullptr, kNoEffect, "x264.log", kBeforeStart),
          number("noise-reduction", 0, 100'000, 0),
          g_param_spec_float("pb-factor", nullptr, kNoEffect, 0, 2, 1.3F, kBeforeStart),
          number("qp-max", 0, 63, 51),
          number("qp-min", 0, 63, 10),
          number("qp-step", 0, 63, 4),
          number("ref", 1, 16, 3),
          toggle("sliced-threads", false),
          number("sps-id", 0, 31, 0),
          number("subme", 1, 10, 1),
          signed_number("sync-lookahead", -1, 250, -1),
          number("threads", 0, G_MAXINT, 0),
          toggle("trellis", true),
          toggle("weightb", false)};
}

/// The last two are not x265enc's, which leaves them to its option-string.
std::vector<GParamSpec*> x265_properties() {
  constexpr unsigned kMostX265Kbits = 102'400;
  return {
      number("bitrate", 1, kMostX265Kbits, 2048, "The average, in kbit/s; with crf, the cap", kAnyTime),
      signed_number("qp", -1, kMaxQp, -1, "A fixed QP, in place of the bitrate; -1 is none"),
      choice("speed-preset", "GstVpipeH265Speed", kX265Speeds, 6, "Speed against compression"),
      choice("tune", "GstVpipeH265Tune", kX265Tunes, kSsimTune, "What the stream is for"),
      signed_number("key-int-max", 0, G_MAXINT, 0, "The most frames between key frames; 0 is ten seconds"),
      choice("log-level", "GstVpipeLogLevel", kLogLevels, -1),
      signed_number("crf", -1, kMaxQp, -1, "Constant quality, in place of the bitrate; -1 is none"),
      number("vbv-buf-capacity", 0, 10'000, 0, "The decoder's buffer, in ms; 0 is no cap", kAnyTime)};
}

std::vector<GParamSpec*> shared_properties() {
  return {
      choice("device", "GstVpipeDevice", kDevices, 0, "What encodes"),
      signed_number("gpu-id", -1, G_MAXINT, -1, "The CUDA device; -1 is the first that is usable"),
      number("peak-bitrate", 0, kMostKbits, 0,
             "The highest bitrate to come, for the level to allow; 0 is unknown"),
      toggle("psnr", false, "Measure the luma PSNR, and post its mean in a vpipe-psnr message"),
      toggle("long-term-refs", true, "With low latency, keep an old picture of a fixed camera's background"),
      choice("hdr", "GstVpipeHdr", kHdrModes, 0, "What becomes of HLG and PQ"),
      g_param_spec_string("background", nullptr,
                          "The colour under transparent pictures; unset, the alpha of RGB is ignored",
                          nullptr, kBeforeStart),
      number("bframes", 0, 16, 0, "The most B-frames in a row; until it is set, the encoder decides"),
      toggle("aud", true, "Start each access unit with a delimiter"),
      choice("frame-packing", "GstVpipePacking", kPackings, -1,
             "How two views share the frames; auto follows the caps"),
      g_param_spec_string("option-string", nullptr, kNoEffect, "", kBeforeStart)};
}

}  // namespace

void install_properties(GObjectClass* type, Standard codec) {
  guint id = 0;
  for (const auto& properties :
       {codec == Standard::hevc ? x265_properties() : x264_properties(), shared_properties()}) {
    for (GParamSpec* const property : properties) g_object_class_install_property(type, ++id, property);
  }
}

void Properties::set(const GParamSpec* property, const GValue* value) {
  const std::lock_guard lock(mutex_);
  gst_structure_set_value(given_.get(), property->name, value);
}

void Properties::get(const GParamSpec* property, GValue* value) const {
  const std::lock_guard lock(mutex_);
  g_value_copy(value_of(property->name), value);
}

const GValue* Properties::value_of(const char* name) const {
  if (const GValue* given = gst_structure_get_value(given_.get(), name)) return given;
  return g_param_spec_get_default_value(g_object_class_find_property(type_, name));
}

bool Properties::is_on(const char* name) const {
  return g_value_get_boolean(value_of(name)) != FALSE;
}

void Properties::read_x264_options(Options& options) const {
  options.pass = static_cast<Pass>(g_value_get_enum(value_of("pass")));
  options.quantizer = g_value_get_uint(value_of("quantizer"));
  options.psy_tune = static_cast<PsyTune>(g_value_get_enum(value_of("psy-tune")));
  options.tune = g_value_get_flags(value_of("tune"));
  options.key_int_max = g_value_get_uint(value_of("key-int-max"));
  options.rc_lookahead = g_value_get_int(value_of("rc-lookahead"));
  options.intra_refresh = is_on("intra-refresh");
  options.cabac = is_on("cabac");
  options.byte_stream = is_on("byte-stream");
}

void Properties::read_x265_options(Options& options) const {
  const int qp = g_value_get_int(value_of("qp"));
  const int crf = g_value_get_int(value_of("crf"));
  if (qp >= 0 && crf >= 0) throw UsageError("qp and crf both set the quality: give only one");
  options.pass = qp >= 0 ? Pass::quant : crf >= 0 ? Pass::qual : Pass::cbr;
  options.quantizer = std::max({qp, crf, 0});
  const int tune = g_value_get_enum(value_of("tune"));
  options.psy_tune = tune == kPsnrTune ? PsyTune::psnr : tune == kSsimTune ? PsyTune::ssim : PsyTune::none;
  options.tune = tune == kZeroLatencyTune ? kZeroLatency : 0;
  options.key_int_max = g_value_get_int(value_of("key-int-max"));
}

Options Properties::options() const {
  const std::lock_guard lock(mutex_);
  const char* const option_string = g_value_get_string(value_of("option-string"));
  Options options{.codec = codec_,
                  .speed = static_cast<Speed>(g_value_get_enum(value_of("speed-preset"))),
                  .aud = is_on("aud"),
                  .option_string = option_string != nullptr ? option_string : "",
                  .device = static_cast<io::Device>(g_value_get_enum(value_of("device"))),
                  .gpu_id = g_value_get_int(value_of("gpu-id")),
                  .peak_kbits_per_second = g_value_get_uint(value_of("peak-bitrate")),
                  .hdr = static_cast<Hdr>(g_value_get_enum(value_of("hdr"))),
                  .psnr = is_on("psnr"),
                  .long_term_references = is_on("long-term-refs")};
  codec_ == Standard::hevc ? read_x265_options(options) : read_x264_options(options);
  if (gst_structure_has_field(given_.get(), "bframes") != FALSE)
    options.bframes = static_cast<int>(g_value_get_uint(value_of("bframes")));
  if (const char* background = g_value_get_string(value_of("background")))
    options.background = io::color_named(background);
  if (const int packing = g_value_get_enum(value_of("frame-packing")); packing >= 0)
    options.frame_packing = static_cast<io::FramePacking::Type>(packing);
  return options;
}

Rate Properties::rate() const {
  const std::lock_guard lock(mutex_);
  return {g_value_get_uint(value_of("bitrate")), g_value_get_uint(value_of("vbv-buf-capacity"))};
}

}  // namespace vpipe::gst
