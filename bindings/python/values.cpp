// Settings, formats and tensors, as Python fills them in.

#include <nanobind/stl/array.h>

#include "bindings/python/native.hpp"
#include "vpipe/io/engine.hpp"
#include "vpipe/io/reader.hpp"
#include "vpipe/io/writer.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::python {
namespace {

template <class Enum>
void bind_enum(nb::module_& module, const char* name,
               std::initializer_list<std::pair<const char*, Enum>> values) {
  nb::enum_<Enum> bound(module, name);
  for (const auto& [word, value] : values) bound.value(word, value);
}

void bind_enums(nb::module_& module) {
  using io::Audio, io::Decoding, io::Device, io::Metadata;
  nb::enum_<Preset> presets(module, "Preset");
  for (const auto& [name, preset] : kPresetNames) presets.value(name, preset);
  for (int number = 1; const Preset preset : kNvencPresets)
    presets.value(("p" + std::to_string(number++)).c_str(), preset);
  bind_enum<Fit>(module, "Fit",
                 {{"contain", Fit::contain}, {"cover", Fit::cover}, {"stretch", Fit::stretch}});
  bind_enum<Profile>(module, "Profile",
                     {{"baseline", Profile::baseline}, {"main", Profile::main}, {"high", Profile::high}});
  bind_enum<Standard>(module, "Codec",
                      {{"h264", Standard::h264}, {"hevc", Standard::hevc}, {"h265", Standard::hevc}});
  bind_enum<Tune>(module, "Tune", {{"visual", Tune::visual}, {"psnr", Tune::psnr}, {"ssim", Tune::ssim}});
  bind_enum<Device>(module, "Device",
                    {{"auto", Device::automatic}, {"cpu", Device::cpu}, {"cuda", Device::cuda}});
  bind_enum<Decoding>(module, "Decoding",
                      {{"auto", Decoding::automatic}, {"cpu", Decoding::cpu}, {"nvdec", Decoding::nvdec}});
  bind_enum<Audio>(module, "Audio", {{"copy", Audio::copy}, {"aac", Audio::aac}, {"none", Audio::none}});
  bind_enum<Metadata>(module, "Metadata",
                      {{"safe", Metadata::safe}, {"all", Metadata::all}, {"none", Metadata::none}});
  bind_enum<SampleType>(module, "SampleType",
                        {{"uint8", SampleType::integer},
                         {"float16", SampleType::float16},
                         {"bfloat16", SampleType::bfloat16},
                         {"float32", SampleType::float32},
                         {"uint16", SampleType::uint16}});
  bind_enum<Hdr>(module, "Hdr", {{"auto", Hdr::automatic}, {"tonemap", Hdr::tonemap}, {"keep", Hdr::keep}});
  bind_enum<PixelFormat>(module, "PixelFormat",
                         {{"i420", PixelFormat::i420},
                          {"nv12", PixelFormat::nv12},
                          {"grey", PixelFormat::grey},
                          {"rgb", PixelFormat::rgb},
                          {"bgr", PixelFormat::bgr},
                          {"rgba", PixelFormat::rgba},
                          {"bgra", PixelFormat::bgra},
                          {"rgb_planar", PixelFormat::rgb_planar},
                          {"bgr_planar", PixelFormat::bgr_planar}});
}

void bind_settings(nb::module_& module) {
  nb::class_<Settings>(module, "Settings")
      .def(nb::init())
      .def_rw("codec", &Settings::codec)
      .def_rw("lossless", &Settings::lossless)
      .def_rw("preset", &Settings::preset)
      .def_rw("profile", &Settings::profile)
      .def_rw("tune", &Settings::tune)
      .def_rw("low_latency", &Settings::low_latency)
      .def_rw("crf", &Settings::crf)
      .def_rw("qp", &Settings::qp)
      .def_rw("bitrate", &Settings::bitrate)
      .def_rw("maxrate", &Settings::maxrate)
      .def_rw("bufsize", &Settings::bufsize)
      .def_rw("peak_bitrate", &Settings::peak_bitrate)
      .def_rw("gop", &Settings::gop)
      .def_rw("bframes", &Settings::bframes)
      .def_rw("scene_cuts", &Settings::scene_cuts)
      .def_rw("long_term_references", &Settings::long_term_references)
      .def_rw("slices", &Settings::slices)
      .def_rw("denoise", &Settings::denoise)
      .def_rw("intra_refresh", &Settings::intra_refresh)
      .def_rw("one_frame_buffer", &Settings::one_frame_buffer)
      .def_rw("recovery_frames", &Settings::recovery_frames)
      .def_rw("frames_held", &Settings::frames_held)
      .def_rw("statistics", &Settings::statistics)
      .def_rw("gpu_timeout_s", &Settings::gpu_timeout_s);
  module.def("validate", [](const Settings& settings) { validate(settings); });
  module.def("validate",
             [](const VideoFormat& format, const Settings& settings) { validate(format, settings); });
  nb::class_<io::EngineOptions>(module, "EngineOptions")
      .def("__init__",
           [](io::EngineOptions* self, io::Device device, std::optional<int> gpu, std::string encoder,
              std::vector<int> gpus, Standard codec) {
             new (self) io::EngineOptions{device, gpu, std::move(encoder), {}, std::move(gpus), codec};
           })
      .def_ro("device", &io::EngineOptions::device)
      .def_ro("gpu", &io::EngineOptions::gpu);
}

/// The size is that of the frames, and becomes that of their stream.
void describe_video(VideoFormat* self, int width, int height, Rational rate, Rational time_base, int matrix,
                    bool full_range, const io::Scaling& scaling) {
  constexpr int kBt709 = 1;  // Its primaries are those of sRGB, which tensors are taken to be.
  new (self) VideoFormat{.width = width,
                         .height = height,
                         .frame_rate = rate,
                         .color = {kBt709, kBt709, matrix, full_range},
                         .time_base = time_base};
  io::scale(*self, scaling);
  validate(*self);
}

/// Gives a stream the primaries and the transfer that frames of these colours have in it, and says whether
/// those are the frames' own.
bool take_colors(VideoFormat& self, const FrameColor& frames, Hdr hdr) {
  const Color color = color_for({.color = frames}, hdr, self.bit_depth);
  self.color.primaries = color.primaries;
  self.color.transfer = color.transfer;
  if (color.transfer != frames.transfer) self.color.matrix = color.matrix;
  return color.transfer == frames.transfer;
}

void bind_colors(nb::module_& module) {
  nb::class_<MasteringDisplay>(module, "MasteringDisplay")
      .def(nb::init<std::array<std::array<int, 2>, 4>, std::int64_t, std::int64_t>());
  nb::class_<LightLevels>(module, "LightLevels").def(nb::init<int, int>());
  nb::class_<FrameColor>(module, "FrameColor")
      .def(nb::init())
      .def("__init__", [](FrameColor* self, int primaries, int transfer, int matrix, double max_cll,
                          double display_peak) {
        new (self) FrameColor{primaries, transfer, matrix, ChromaSite::unspecified,
                              hdr_peak_nits(max_cll, display_peak)};
      });
}

void bind_formats(nb::module_& module) {
  nb::class_<Rational>(module, "Rational")
      .def(nb::init<int, int>())
      .def_ro("num", &Rational::num)
      .def_ro("den", &Rational::den);
  nb::class_<io::Scaling>(module, "Scaling")
      .def("__init__", [](io::Scaling* self, int width, int height, int short_side, std::optional<Fit> fit) {
        io::validate(*new (self) io::Scaling{{width, height}, short_side, fit});
      });
  module.def("parse_scaling", [](const std::string& option, const std::string& text) {
    const io::Scaling scaling = io::parse_scaling(option, text);
    return std::vector{scaling.size.width, scaling.size.height, scaling.short_side};
  });
  nb::class_<VideoFormat>(module, "VideoFormat")
      .def("__init__", describe_video)
      .def("take_colors", take_colors)
      .def_rw("bit_depth", &VideoFormat::bit_depth)
      .def_rw("grey", &VideoFormat::grey)
      .def_rw("mastering_display", &VideoFormat::mastering_display)
      .def_rw("light_levels", &VideoFormat::light_levels)
      .def_ro("width", &VideoFormat::width)
      .def_ro("height", &VideoFormat::height);
  module.attr("HEAVY_CLIPPING") = kHeavyClipping;
}

/// As NumPy and PyTorch name it.
std::string dtype_name(const Tensor& tensor) {
  const nb::dlpack::dtype type = tensor.array.dtype();
  constexpr std::array kKinds{"int", "uint", "float", "opaque", "bfloat", "complex", "bool"};
  return (type.code < kKinds.size() ? kKinds[type.code] : "minifloat") + std::to_string(type.bits);
}

template <class Measure>
std::vector<std::int64_t> for_each_axis(const Tensor& tensor, Measure measure) {
  std::vector<std::int64_t> values;
  for (std::size_t axis = 0; axis < tensor.array.ndim(); ++axis) values.push_back(measure(axis));
  return values;
}

/// `planes` are offsets into the tensor, with their pitches. A fourth is alpha.
void describe_clip(Clip* self, const Tensor& tensor, const FrameFormat& format,
                   const std::vector<std::pair<std::ptrdiff_t, std::ptrdiff_t>>& planes,
                   std::ptrdiff_t stride, std::int64_t count) {
  Frame first{.memory = tensor.memory, .cuda_stream = tensor.cuda_stream, .format = format};
  for (std::size_t i = 0; i < planes.size(); ++i)
    (i < first.planes.size() ? first.planes.at(i) : first.alpha) = {
        static_cast<const std::uint8_t*>(tensor.array.data()) + planes[i].first, planes[i].second};
  new (self) Clip{first, stride, count};
}

void bind_tensors(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def("__init__",
           [](Tensor* self, const nb::ndarray<nb::ro>& array, bool on_device, std::uintptr_t stream) {
             // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has a stream only as a number.
             auto* handle = reinterpret_cast<void*>(stream);
             new (self) Tensor{array, on_device ? Memory::device : Memory::host, handle};
           })
      .def_prop_ro("dtype", dtype_name)
      .def_prop_ro("itemsize", [](const Tensor& self) { return self.array.itemsize(); })
      .def_prop_ro("shape",
                   [](const Tensor& self) {
                     return for_each_axis(self, [&](std::size_t axis) { return self.array.shape(axis); });
                   })
      .def_prop_ro("strides", [](const Tensor& self) {
        return for_each_axis(self, [&](std::size_t axis) { return self.byte_stride(axis); });
      });
  const nb::class_<Rgb> opaque(module, "Rgb");
  module.def("color_named", io::color_named);
  nb::class_<FrameFormat>(module, "FrameFormat")
      .def("__init__",
           [](FrameFormat* self, PixelFormat pixels, int width, int height, bool full_range,
              SampleType samples, std::pair<float, float> range, std::optional<std::ptrdiff_t> step,
              std::optional<Rgb> background, std::optional<Fit> fit, const FrameColor& color) {
             new (self) FrameFormat{
                 pixels, width, height, full_range, {}, samples, {range.first, range.second}, step, color};
             if (background) self->alpha = Alpha::straight;
             self->background = background.value_or(Rgb());
             self->fit = fit;
           });
  module.def("bit_depth_for", bit_depth_for);
  nb::class_<Clip>(module, "Clip")
      .def("__init__", describe_clip, nb::keep_alive<1, 2>())
      .def_rw("in_place", &Clip::in_place);
}

}  // namespace

void bind_values(nb::module_& module) {
  bind_enums(module);
  bind_settings(module);
  bind_colors(module);
  bind_formats(module);
  bind_tensors(module);
}

}  // namespace vpipe::python
