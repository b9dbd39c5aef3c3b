#include "io/report/frame_series.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "vpipe/io/reader_options.hpp"

namespace vpipe::io {
namespace {

using Bucket = FrameSeries::Bucket;
using Figure = std::optional<double>;

Figure ratio(double part, std::int64_t whole) {
  return whole > 0 ? Figure(part / static_cast<double>(whole)) : std::nullopt;
}

struct Column {
  const char* name;
  Figure (*figure)(const Bucket&);
};

constexpr std::array kColumns{
    Column{"utilization", [](const Bucket& b) { return ratio(b.gpu.busy_ns, b.gpu.elapsed_ns); }},
    Column{"bits_per_second",
           [](const Bucket& b) { return ratio(8.0 * kPtsPerSecond * b.bytes, b.duration); }},
    Column{"qp", [](const Bucket& b) { return b.qp.value(); }},
    Column{"psnr_y", [](const Bucket& b) { return b.psnr_y.value(); }},
    Column{"latency_us", [](const Bucket& b) { return b.latency_us.value(); }},
    Column{"longest_latency_us",
           [](const Bucket& b) { return b.frames > 0 ? Figure(b.longest_latency_us) : std::nullopt; }},
};

std::string number(Figure figure) {
  if (!figure || !std::isfinite(*figure)) return "null";
  std::array<char, 32> text{};
  std::to_chars(text.data(), &text.back(), *figure, std::chars_format::general, 5);
  return text.data();
}

}  // namespace

void FrameSeries::Bucket::merge(const Bucket& other) {
  frames += other.frames;
  bytes += other.bytes;
  duration += other.duration;
  gpu.elapsed_ns += other.gpu.elapsed_ns;
  gpu.busy_ns += other.gpu.busy_ns;
  qp.merge(other.qp);
  psnr_y.merge(other.psnr_y);
  latency_us.merge(other.latency_us);
  longest_latency_us = std::max(longest_latency_us, other.longest_latency_us);
}

void FrameSeries::add(std::int64_t place, const Packet& packet) {
  const FrameStats& stats = packet.stats;
  const auto [begin, end] = stats.gpu_interval.value_or(GpuInterval());
  Bucket one{.frames = 1,
             .bytes = std::ssize(packet.data),
             .duration = packet.duration,
             .gpu = {end.elapsed_ns - begin.elapsed_ns, end.busy_ns - begin.busy_ns},
             .longest_latency_us = stats.latency_us};
  one.qp.add(stats.qp);
  one.psnr_y.add(stats.psnr_y);
  one.latency_us.add(stats.latency_us);
  while (place / width_ >= kMostBuckets) halve();
  if (place / width_ >= std::ssize(buckets_)) buckets_.resize(place / width_ + 1);
  buckets_[place / width_].merge(one);
}

void FrameSeries::halve() {
  for (std::size_t i = 1; i < buckets_.size(); ++i) {
    if (i % 2 == 0) buckets_[i / 2] = {};
    buckets_[i / 2].merge(buckets_[i]);
  }
  buckets_.resize((buckets_.size() + 1) / 2);
  width_ *= 2;
}

std::string FrameSeries::json() const {
  std::string text = "{\"width\":" + std::to_string(width_);
  for (const auto& [name, figure] : kColumns) {
    text.append(",\n\"").append(name).append("\":[");
    for (const Bucket& bucket : buckets_)
      text.append(&bucket == buckets_.data() ? "" : ",").append(number(figure(bucket)));
    text += ']';
  }
  return text + '}';
}

}  // namespace vpipe::io
