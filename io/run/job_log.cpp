#include "io/run/job_log.hpp"

#include "io/base/text.hpp"
#include "vpipe/io/log.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {

JobLog::JobLog(const Job& job, const TranscodeOptions& options)
    : options_(options), source_(input_name(job.input)), target_(job.outputs.video) {}

std::string JobLog::worded(const std::string& message) const {
  return without_passwords(options_.reword_advice != nullptr ? options_.reword_advice(message) : message);
}

ManifestEntry JobLog::entry() const {
  ManifestEntry entry{source_, target_};
  const std::string subject = source_ + ": ";
  for (const std::string& line : notes_.lines())
    entry.changes.push_back(worded(line.substr(line.starts_with(subject) ? subject.size() : 0)));
  return entry;
}

void JobLog::add(ManifestEntry::Output output) {
  if (!options_.manifest) return;
  ManifestEntry line = entry();
  const auto [width, height] = output.input.size;
  if (const auto& crop = options_.reading.crop)
    line.changes.push_back("it is cropped to " + size_text(crop->size.width, crop->size.height));
  const Size before = options_.reading.crop ? options_.reading.crop->size : Size{width, height};
  if (before.width + before.width % 2 != output.format.width ||
      before.height + before.height % 2 != output.format.height) {
    constexpr const char* kWays[] = {", with bars if its shape needs them", ", and cut to that shape",
                                     ", whatever its shape"};
    const auto fit = options_.reading.fit;
    line.changes.push_back("it is scaled from " + size_text(before.width, before.height) + " to " +
                           size_text(output.format.width, output.format.height) +
                           (fit ? kWays[static_cast<int>(*fit)] : ""));
  }
  const auto fps = [](Rational rate) { return 1.0 * rate.num / rate.den; };
  if (const double from = fps(output.input.frame_rate), to = fps(output.format.frame_rate); from != to)
    line.changes.push_back(fmt::format("frames are {} to turn {:.5g} fps into {:.5g}",
                                       from > to ? "dropped" : "repeated", from, to));
  line.output = std::move(output);
  const std::lock_guard lock(mutex_);
  options_.manifest->add(line);
  // Another rendition may end a clip after the failure, whose line holds only while it is the job's last.
  if (failure_) options_.manifest->add(*failure_);
}

void JobLog::fail(const std::string& error) try {
  const std::lock_guard lock(mutex_);
  if (!options_.manifest || failure_) return;
  ManifestEntry& line = failure_.emplace(entry());
  line.error = worded(error);
  options_.manifest->add(line);
} catch (const std::exception& second) {
  spdlog::warn("{}", second.what());
}

void JobLog::sync() const {
  if (options_.manifest) options_.manifest->sync();
}

}  // namespace vpipe::io
