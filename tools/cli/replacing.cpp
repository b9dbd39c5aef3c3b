#include "tools/cli/replacing.hpp"

#include <filesystem>

#include "tools/common/console.hpp"
#include "vpipe/error.hpp"

namespace vpipe::tools {
namespace {

std::vector<std::string> files_to_replace(const Plan& plan, Replacing replacing, bool is_live) {
  std::vector<std::string> files;
  for (const Job& job : plan.jobs) {
    io::WriterOptions writing = plan.sources[job.number].options->writing;
    writing.input = job.input;
    for (const std::string& video : job.outputs.videos()) {
      // A live recording takes another name if its own is taken.
      const bool is_playlist =
          writing.format.empty() ? io::extension_of(video) == ".m3u8" : writing.format == "hls";
      if (io::is_url(video) || (is_live && !is_playlist)) continue;
      if (const auto earlier = io::file_replaced_by(video, writing)) files.push_back(*earlier);
    }
  }
  for (const std::string& report : plan.reports()) {
    const bool is_expected = report == "-" || (report == plan.metrics && replacing == Replacing::ask);
    // A report is written as raw video is: whole, and under the name that was given.
    if (!is_expected && io::file_replaced_by(report, {.format = "h264"})) files.push_back(report);
  }
  return files;
}

}  // namespace

void confirm_replacing(const Plan& plan, Replacing replacing, bool is_live) {
  if (replacing == Replacing::always || (replacing == Replacing::ask && !can_ask())) return;
  const std::vector<std::string> files = files_to_replace(plan, replacing, is_live);
  if (files.empty()) return;
  const std::size_t others = files.size() - 1;
  const std::string fact =
      files[0] + (others == 0   ? " exists"
                  : others == 1 ? " and " + files[1] + " exist"
                                : " and " + std::to_string(others) + " other outputs exist");
  if (replacing == Replacing::ask && ask(fact + (others == 0 ? ". Replace it?" : ". Replace them?"))) return;
  throw Error(fact + ", so nothing was written");
}

}  // namespace vpipe::tools
