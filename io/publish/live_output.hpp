#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>

#include "io/live/drop_log.hpp"
#include "io/live/retries.hpp"
#include "io/live/watchdog.hpp"
#include "io/publish/target.hpp"

namespace vpipe::io {

/// One output of a feed, with a thread and a queue of its own, so that it holds up nothing else. It is opened
/// again whenever it fails. Any thread may call it.
class LiveOutput {
 public:
  struct Policy {
    bool loses_nothing;  ///< `push` waits for the output, and a failure is final.
    /// It is the feed's only output, so a `PermanentError` is final unless the output has worked before.
    bool is_alone;
    std::function<void()> request_key_frame;
    std::function<void(const std::string&)> give_up;
    std::function<bool()> has_source_ended;
  };

  /// Throws `Error` if it can never be written.
  explicit LiveOutput(Address output);
  ~LiveOutput();

  /// Call it once, before the first packet.
  void start(Policy policy);

  /// Call it before pushing the key frame from which these streams hold.
  void set_streams(std::shared_ptr<const StreamSet> streams);
  void push(const AVPacket& packet);

  /// No packet follows. A server or a pipe has `grace` to take the rest.
  void close(std::int64_t grace);
  /// Returns false if `deadline` came before the output had ended.
  [[nodiscard]] bool wait_until(std::int64_t deadline) const;

  [[nodiscard]] OutputStatus status() const;
  [[nodiscard]] bool was_ever_up() const { return retries_.was_ever_up(); }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

  const Address address;

 private:
  void run();
  bool serve();
  [[nodiscard]] std::shared_ptr<const StreamSet> streams() const;

  Watchdog watchdog_;
  TargetOpener open_;
  Retries retries_;
  DropLog drops_;
  Policy policy_{};
  std::optional<PacketQueue> packets_;
  Owned<AVPacket> pending_;  ///< The key frame that starts a new set of streams.
  int unflushed_ = 0;        ///< The frames that a failure would lose.
  std::atomic<std::int64_t> bytes_ = 0;
  mutable std::mutex mutex_;
  std::shared_ptr<const StreamSet> streams_;
  std::future<void> running_;
};

}  // namespace vpipe::io
