#pragma once

#include <exception>
#include <mutex>
#include <optional>
#include <string>

#include "io/base/notes.hpp"
#include "vpipe/io/transcode.hpp"

namespace vpipe::io {

/// Writes one job's lines into the manifest, if there is one. Any thread may call it.
class JobLog {
 public:
  /// `options` must outlive it.
  JobLog(const Job& job, const TranscodeOptions& options);

  /// Runs `work` so that its notes are gathered, and its failure gets a line.
  template <class Work>
  auto watch(Work work) {
    const Notes::Scope scope(&notes_);
    try {
      return work();
    } catch (const std::exception& error) {
      fail(error.what());
      throw;
    }
  }

  void add(ManifestEntry::Output output);
  /// Only the first failure counts. It throws nothing, since that would hide the failure.
  void fail(const std::string& error);
  /// Blocks until the lines are on the disk.
  void sync() const;

 private:
  [[nodiscard]] std::string worded(const std::string& message) const;
  [[nodiscard]] ManifestEntry entry() const;

  const TranscodeOptions& options_;
  std::string source_;
  std::string target_;
  Notes notes_;
  std::mutex mutex_;
  std::optional<ManifestEntry> failure_;
};

}  // namespace vpipe::io
