#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "io/files/descriptor.hpp"
#include "vpipe/io/transcode.hpp"

namespace vpipe::io {

/// What a job needs on the disk beside its outputs: their folders, and a mark that says it is not finished.
/// A job that fails before it publishes a file leaves neither.
///
/// The mark is a hidden file beside the first video. The job keeps it locked, and names in it how its drafts
/// are called, so that the next run can remove those if the process is killed.
class JobSite {
 public:
  /// Throws `Error` if another process is at the same job.
  JobSite(const Job& job, const TranscodeOptions& options);
  JobSite(const JobSite&) = delete;
  JobSite& operator=(const JobSite&) = delete;
  ~JobSite();

  /// Until this is called, no failed job removes a folder, since that would still look empty.
  void outputs_are_open() { opening_ = {}; }

  /// Call it before any file is published. The mark then stays until `finish`.
  void begin_publishing();
  void finish();

 private:
  void set_mark(const std::vector<std::filesystem::path>& folders);
  void leave();

  std::shared_lock<std::shared_mutex> opening_;
  std::vector<std::filesystem::path> made_;  ///< Each folder comes after its parent.
  std::filesystem::path mark_path_;
  std::optional<Descriptor> mark_;
  std::mutex mutex_;
  bool keeps_mark_ = false;
  bool has_left_ = false;
  std::optional<BeforeDiscarding> rescue_;
};

}  // namespace vpipe::io
