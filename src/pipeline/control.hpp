#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "src/base/auto_reset_event.hpp"
#include "src/base/fork_guard.hpp"
#include "src/pipeline/backend.hpp"
#include "src/pipeline/batch_draft.hpp"

namespace vpipe {

class Stream;

/// The one thread of the process that issues every stream's batches and polls for their completion.
class Control {
 public:
  /// The thread runs for as long as anyone holds this pointer.
  static std::shared_ptr<Control> instance();

  Control();
  Control(const Control&) = delete;
  Control& operator=(const Control&) = delete;
  ~Control();

  /// Tells the thread that there may be something to do.
  void wake() { news_.set(); }

  void add(Stream& stream);

  /// Blocks until the backend holds no frame of `stream`, which must have been stopped with `Stream::fail`.
  void remove(Stream& stream);

 private:
  /// The streams that share one backend.
  struct Device {
    Backend* backend;
    std::vector<Stream*> streams;
    /// For each phase, the stream whose turn it is, so that full batches starve none.
    std::array<std::size_t, 3> turn{};
  };

  void run();
  void admit_and_dismiss();
  bool serve(Device& device);
  void complete(Device& device);
  bool issue(Device& device, Phase phase);
  void fill(Device& device, Phase phase);
  /// Whether a backend that has to be polled has a stream that meets `condition`.
  template <class Condition>
  [[nodiscard]] bool polls_for(Condition condition) const;

  ForkGuard process_;
  std::mutex mutex_;
  std::condition_variable dismissed_;
  std::vector<Stream*> arriving_;
  std::vector<Stream*> leaving_;

  std::vector<Device> devices_;
  std::unordered_map<const BackendStream*, Stream*> owners_;  ///< For the streams of all devices.
  BatchDraft batch_;
  std::vector<std::size_t> asked_;  ///< The streams that may have more for `batch_`.
  std::vector<Completion> completions_;
  AutoResetEvent news_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace vpipe
