// Turns names of inputs, and patterns for the names of outputs, into jobs.
//
// In a pattern, `{name}` is an input's name without its folder and extension, `{path}` is that with the
// folders below the one that was named, `{ext}` is its extension and `{n}` its number. `{clip}` and
// `{rendition}` are left for the job to fill in.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/io/transcode.hpp"

namespace vpipe::io {

/// Whether `pattern` gives each input a name of its own. Throws `UsageError` for an unknown placeholder.
[[nodiscard]] VPIPE_API bool is_template(const std::string& pattern);

/// Returns the name that a pattern stands for if it is no template.
[[nodiscard]] VPIPE_API std::string plain_name(const std::string& pattern);

struct JobRequest {
  /// Files, URLs, stills, and folders or globs, which stand for their videos if the outputs are templates.
  std::vector<std::string> inputs{};
  std::string input_list{};  ///< A text file that names a further input on each line, or "-".
  bool recursive = false;    ///< A folder stands for the videos at any depth below it.
  bool skip_existing = false;
  std::vector<std::string> stills{};  ///< In place of `inputs`: the frames of one video, in this order.

  std::vector<std::string> videos{};  ///< This and `thumbnail` are patterns.
  std::string thumbnail{};
  WriterOptions writing{};
  std::vector<Rendition> ladder{};
  std::string name{};  ///< If it is set, it stands for the input in messages and as `{name}`.
};

/// It keeps only the inputs' names, and makes each job when that is asked for. While it exists, its inputs
/// are guarded as by an `InputGuard`. Any thread may call its const members.
class VPIPE_API JobList {
 public:
  JobList();
  JobList(JobList&& other) noexcept;
  JobList& operator=(JobList&& other) noexcept;
  ~JobList();

  /// Finds the request's inputs, but not the outputs that an earlier run of it left among them. Throws
  /// `Error` if a folder or a list holds none.
  void add(JobRequest request);
  /// Gives each job these statistics and reports, whose names are patterns.
  void set_reports(const Destinations& patterns);
  /// Says that the jobs are feeds, whose outputs are recordings.
  void set_live();

  [[nodiscard]] int size() const;
  [[nodiscard]] Job job(int number) const;
  /// Returns which call of `add` found the job, counted from 0.
  [[nodiscard]] std::size_t request_of(int number) const;
  /// Returns what messages call the job's input.
  [[nodiscard]] std::string shown(int number) const;
  [[nodiscard]] std::string filled_in(const std::string& pattern, int number) const;

  /// Returns the numbers of the jobs that `skip_existing` does not pass over.
  [[nodiscard]] std::vector<int> pending() const;

  /// Throws `Error` if a pending job's output would overwrite an input, or if two outputs have one name.
  /// `others` are further files that the run writes.
  void require_writable(const std::vector<int>& pending, const std::vector<std::string>& others = {}) const;

  /// Call it before the first job runs, so that a later run can tell the outputs from inputs beside them.
  void begin() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vpipe::io
