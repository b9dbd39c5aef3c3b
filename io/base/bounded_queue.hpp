#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "io/base/time.hpp"

namespace vpipe::io {

/// Hands items from one thread to another, and holds a bounded number of them. Any thread may call it.
///
/// `push` and `pop` lose nothing. A queue that drops items instead builds its policy on `lock`.
template <class Item>
class BoundedQueue {
 public:
  /// The queue is full when it holds `most_items` items, or more than `most_bytes` bytes.
  explicit BoundedQueue(std::size_t most_items, std::int64_t most_bytes = INT64_MAX)
      : most_items_(most_items), most_bytes_(most_bytes) {}

  /// Holds the queue's mutex, so that several steps are one for the other threads. The mutex may also guard
  /// the state of the queue's owner.
  class Locked {
   public:
    explicit Locked(BoundedQueue& queue) : queue_(queue), lock_(queue.mutex_) {}

    [[nodiscard]] bool is_closed() const { return queue_.is_closed_; }
    [[nodiscard]] bool is_empty() const { return queue_.entries_.empty(); }
    [[nodiscard]] bool is_full() const {
      return queue_.entries_.size() >= queue_.most_items_ || queue_.bytes_ > queue_.most_bytes_;
    }
    void set_capacity(std::size_t most_items) { queue_.most_items_ = most_items; }

    /// Blocks until `is_ready()` holds, the queue is closed, or `deadline` has come.
    template <class Condition>
    void wait(Condition is_ready, std::int64_t deadline = kForever) {
      queue_.changed_.wait_until(lock_, time_point_of(deadline), [&] { return is_closed() || is_ready(); });
    }
    void wait_for_room(std::int64_t deadline = kForever) {
      wait([&] { return !is_full(); }, deadline);
    }
    void wait_for_item(std::int64_t deadline = kForever) {
      wait([&] { return !is_empty(); }, deadline);
    }
    /// Makes the waiting threads test their conditions again. Adding or removing an item does that too.
    void notify() { queue_.changed_.notify_all(); }

    /// Adds the item even if the queue is full.
    void push_back(Item item, std::int64_t bytes = 0) {
      queue_.entries_.push_back({std::move(item), bytes});
      queue_.bytes_ += bytes;
      notify();
    }

    // The queue must not be empty for these two.
    [[nodiscard]] const Item& front() const { return queue_.entries_.front().item; }
    Item pop_front() {
      Entry entry = std::move(queue_.entries_.front());
      queue_.entries_.pop_front();
      queue_.bytes_ -= entry.bytes;
      notify();
      return std::move(entry.item);
    }

    /// Throws the error that closed the queue, if there was one.
    void throw_if_failed() const {
      if (queue_.error_) std::rethrow_exception(queue_.error_);
    }

   private:
    BoundedQueue& queue_;
    std::unique_lock<std::mutex> lock_;
  };

  [[nodiscard]] Locked lock() { return Locked(*this); }

  /// Blocks while the queue is full. Returns false, and discards the item, once the queue is closed.
  bool push(Item item) {
    Locked queue = lock();
    queue.wait_for_room();
    if (!queue.is_closed()) queue.push_back(std::move(item));
    return !queue.is_closed();
  }

  /// Blocks for the oldest item. Returns nothing at `deadline`, or once the queue is closed and empty; if an
  /// error closed it, that error is thrown instead.
  std::optional<Item> pop(std::int64_t deadline = kForever) {
    Locked queue = lock();
    queue.wait_for_item(deadline);
    if (!queue.is_empty()) return queue.pop_front();
    queue.throw_if_failed();
    return std::nullopt;
  }

  /// Ends all waits. The items that are queued can still be taken. Only the first call counts.
  void close(std::exception_ptr error = nullptr) {
    Locked queue = lock();
    if (!std::exchange(is_closed_, true)) error_ = std::move(error);
    queue.notify();
  }

 private:
  struct Entry {
    Item item;
    std::int64_t bytes;
  };

  std::size_t most_items_;
  std::int64_t most_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> entries_;
  std::int64_t bytes_ = 0;
  bool is_closed_ = false;
  std::exception_ptr error_;
};

}  // namespace vpipe::io
