#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "vpipe/custom_stage.hpp"

namespace vpipe {

/// The stages that the caller has added to a stream.
class CustomStages {
 public:
  /// `on_failure` gets an `Error` that names the stage which threw, so that only this stream fails.
  explicit CustomStages(std::function<void(const std::exception_ptr&)> on_failure)
      : on_failure_(std::move(on_failure)) {}

  /// Throws `UsageError` for a stage that is not valid, or for one too many.
  void add(CustomStage stage);

  [[nodiscard]] int size() const { return static_cast<int>(stages_.size()); }
  [[nodiscard]] std::vector<std::string> names() const;

  /// Any thread may call this. No stage starts afterwards.
  void stop() { stopped_ = true; }

  void run(int index, const StageBatch& batch) const;

 private:
  std::vector<CustomStage> stages_;
  std::function<void(const std::exception_ptr&)> on_failure_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace vpipe
