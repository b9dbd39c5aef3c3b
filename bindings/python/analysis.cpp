// What vpipe.analyze and the single stages are made of.

#include <algorithm>
#include <climits>

#include "bindings/python/native.hpp"
#include "vpipe/io/reader.hpp"
#include "vpipe/look_ahead.hpp"
#include "vpipe/stages.hpp"
#include "vpipe/stencil.hpp"

namespace vpipe::python {
namespace {

using View = nb::ndarray<nb::array_api>;

class Analysing {
 public:
  Analysing(const VideoFormat& format, const LookAheadSettings& settings)
      : format_(format),
        gpu_(settings.results == Memory::device ? settings.gpu : std::nullopt),
        look_ahead_(std::in_place, format, settings) {}

  LookAhead& look_ahead() { return look_ahead_.value(); }
  void close() { look_ahead_.reset(); }

  /// Whether the next frame is a cut, and views that last until the next call: of its macroblocks, of its QP
  /// offsets, and of its planes if there are any. None if there is no such frame yet.
  nb::object receive(const Clip* last) {
    void* const stream = last != nullptr ? last->first.cuda_stream : nullptr;
    const auto frame = without_gil([&] { return look_ahead().receive(stream); });
    if (!frame) return nb::none();
    const std::size_t rows = (format_.height + 15) / 16;
    const std::size_t columns = (format_.width + 15) / 16;
    nb::list views;
    views.append(view<std::int32_t>(frame->macroblocks.data(), {rows, columns, 3}));
    views.append(view<float>(frame->qp_offsets.data(), {rows, columns}));
    for (int i = 0; frame->picture && i < 3; ++i) {
      const std::size_t shrink = i == 0 ? 1 : 2;
      const Plane& plane = (*frame->picture)[i];
      views.append(view<std::uint8_t>(plane.data, {format_.height / shrink, format_.width / shrink},
                                      {plane.pitch, 1}));
    }
    return nb::make_tuple(frame->scene_cut, views);
  }

 private:
  template <class Value>
  nb::object view(const void* data, std::initializer_list<std::size_t> shape,
                  std::initializer_list<std::int64_t> strides = {}) const {
    // PyTorch takes no read-only tensor.
    View array(const_cast<void*>(data), shape, {}, strides, nb::dtype<Value>(),
               gpu_ ? nb::device::cuda::value : nb::device::cpu::value, gpu_.value_or(0));
    return nb::cast(array, nb::rv_policy::reference);
  }

  VideoFormat format_;
  std::optional<int> gpu_;  ///< The GPU that holds the results.
  std::optional<LookAhead> look_ahead_;
};

/// A file's frames, for the look-ahead.
class VideoFile {
 public:
  explicit VideoFile(const nb::bytes& path) {
    const std::string name = string_of(path);
    const Unlocked unlocked;
    reader_.emplace(name);
  }

  [[nodiscard]] VideoFormat format() const { return reader_.value().format(); }
  void close() { reader_.reset(); }

  /// Submits the next frame, and returns its time in seconds. Empty at the end.
  std::optional<double> feed(Analysing& analysing) {
    const auto pts = reader_.value().next();
    if (!pts) return std::nullopt;
    analysing.look_ahead().submit(reader_->frame());
    return static_cast<double>(*pts) / io::kPtsPerSecond;
  }

 private:
  std::optional<io::Reader> reader_;
};

/// Of a tensor whose first axis counts jobs.
std::uint8_t* address_for_job(const Tensor& tensor, std::size_t job) {
  const auto* first = static_cast<const std::uint8_t*>(tensor.array.data());
  return const_cast<std::uint8_t*>(first) + static_cast<std::ptrdiff_t>(job) * tensor.byte_stride(0);
}

/// A value that an `int` cannot hold is clamped, so that it stays past every limit.
int length_of(const Tensor& tensor, std::size_t axis) {
  return static_cast<int>(std::min<std::size_t>(tensor.array.shape(axis), INT_MAX));
}

SamplePlane plane_for_job(const Tensor& planes, std::size_t job, SampleType samples = SampleType::integer) {
  return {address_for_job(planes, job), planes.byte_stride(1), length_of(planes, 2),
          length_of(planes, 1),         planes.memory,         samples};
}

template <class Record>
Records<Record> records_for_job(const Tensor& tensor, std::size_t job) {
  return {reinterpret_cast<Record*>(address_for_job(tensor, job)),
          tensor.array.nbytes() / tensor.array.shape(0) / sizeof(Record), tensor.memory};
}

void run_motion_search(std::optional<int> gpu, const Tensor& planes, const Tensor& references,
                       const std::optional<Tensor>& predictors, const Tensor& motion, int block_size,
                       int range, int lambda) {
  std::vector<MotionJob> jobs(planes.array.shape(0));
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    jobs[i] = {plane_for_job(planes, i), plane_for_job(references, i),
               records_for_job<BlockMotion>(motion, i)};
    if (predictors) jobs[i].predictors = records_for_job<const BlockVector>(*predictors, i);
  }
  const Unlocked unlocked;
  Stages(gpu).search_motion(jobs, {block_size, range, lambda}, planes.cuda_stream);
}

void run_intra_costs(std::optional<int> gpu, const Tensor& planes, const Tensor& costs, int block_size) {
  std::vector<IntraJob> jobs(planes.array.shape(0));
  for (std::size_t i = 0; i < jobs.size(); ++i)
    jobs[i] = {plane_for_job(planes, i), records_for_job<std::uint32_t>(costs, i)};
  const Unlocked unlocked;
  Stages(gpu).intra_costs(jobs, block_size, planes.cuda_stream);
}

void run_reduction(std::optional<int> gpu, const Tensor& planes, const std::optional<Tensor>& references,
                   const Tensor& sums, SampleType samples, std::optional<double> peak) {
  const std::size_t count = planes.array.shape(0);
  const ReduceJob job{plane_for_job(planes, 0, samples),
                      {records_for_job<PlaneSums>(sums, 0).data, count, sums.memory},
                      references ? plane_for_job(*references, 0, samples) : SamplePlane(),
                      peak,
                      length_of(planes, 0),
                      planes.byte_stride(0),
                      references ? references->byte_stride(0) : 0};
  const Unlocked unlocked;
  Stages(gpu).reduce({&job, 1}, planes.cuda_stream);
}

template <class Void>
BasicSamplePlane<Void> float_plane(const Tensor& plane) {
  return {address_for_job(plane, 0), plane.byte_stride(0), length_of(plane, 1),
          length_of(plane, 0),       plane.memory,         SampleType::float32};
}

void run_stencil(const std::vector<int>& gpus, std::optional<std::size_t> memory_budget, const Tensor& plane,
                 const Tensor& result, int iterations) {
  const Unlocked unlocked;
  Stencil({gpus, memory_budget})
      .run(float_plane<const void>(plane), float_plane<void>(result), iterations, plane.cuda_stream);
}

}  // namespace

void bind_analysis(nb::module_& module) {
  nb::class_<LookAheadSettings>(module, "LookAheadSettings")
      .def("__init__", [](LookAheadSettings* self, std::optional<int> gpu, int depth, double strength,
                          int denoise, bool pictures, bool on_device) {
        new (self) LookAheadSettings{gpu,     depth,    strength,
                                     denoise, pictures, on_device ? Memory::device : Memory::host};
      });
  nb::class_<Analysing>(module, "Analysing")
      .def(nb::init<const VideoFormat&, const LookAheadSettings&>(), WithoutGil())
      .def(
          "submit",
          [](Analysing& self, const Clip& clip, std::int64_t index) {
            self.look_ahead().submit(clip.frame(index));
          },
          WithoutGil())
      .def("full", [](Analysing& self) { return self.look_ahead().full(); })
      .def(
          "finish", [](Analysing& self) { self.look_ahead().finish(); }, WithoutGil())
      .def("receive", &Analysing::receive, nb::arg().none())
      .def("close", &Analysing::close, WithoutGil());
  nb::class_<VideoFile>(module, "VideoFile")
      .def(nb::init<const nb::bytes&>())
      .def("format", &VideoFile::format)
      .def("feed", &VideoFile::feed, WithoutGil())
      .def("close", &VideoFile::close, WithoutGil());
  module.def("search_motion", run_motion_search);
  module.def("intra_costs", run_intra_costs);
  module.def("reduce", run_reduction);
  module.def("stencil", run_stencil);
}

}  // namespace vpipe::python
